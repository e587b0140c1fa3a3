"""Imports the modules that the arguments name, in order, and uses each in turn, twice.

ridgebench shares OpenMP's threads with them, and pins those and flushes their denormals as it runs.
"""

import ctypes
import importlib
import os
import sys

LAYERS = [
    "gemm:m=64,n=96,k=128",
    "conv:batch=1,in=16,out=16,size=14x14,kernel=3x3",
    "stencil:shape=star,radius=1,size=32x32x32",
]
DENORMAL = 1e-40
MANY = 1 << 18  # Enough for every thread to take a part.


def use_ridgebench(ridgebench):
    openmp = ctypes.CDLL("libgomp.so.1")
    openmp.omp_set_num_threads(3)
    records = ridgebench.run(*LAYERS, device="cpu").records
    assert [record["checked"] for record in records] == [True] * len(LAYERS), records
    assert openmp.omp_get_max_threads() == 3


def use_numpy(numpy):
    ones = numpy.ones((200, 200), numpy.float32)
    assert (ones @ ones == 200).all()
    assert (numpy.full(MANY, DENORMAL, numpy.float32) * 2).view(numpy.int32).all()


def use_torch(torch):
    image, weights = torch.randn(2, 16, 28, 28), torch.randn(32, 16, 3, 3)
    exact = torch.conv2d(image.double(), weights.double()).float()
    # to_mkldnn makes sure that torch's own oneDNN computes it.
    ours = torch.conv2d(image.to_mkldnn(), weights).to_dense()
    torch.testing.assert_close(ours, exact, rtol=1e-4, atol=1e-3)
    assert (torch.full((MANY,), DENORMAL) * 2).view(torch.int32).all()


if __name__ == "__main__":
    allowed = os.sched_getaffinity(0)
    uses = {"ridgebench": use_ridgebench, "numpy": use_numpy, "torch": use_torch}
    for name in sys.argv[1:] * 2:
        uses[name](importlib.import_module(name))
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        assert os.sched_getaffinity(int(thread)) == allowed
