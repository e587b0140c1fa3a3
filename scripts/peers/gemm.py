"""A large f32 product against numpy's OpenBLAS."""

from collections.abc import Iterator
from typing import Any

from peers.frame import Row, Session, compared
from peers.worker import Launch

SIZE = 2048


def matmul(numpy: Any, size: int) -> Launch:
    a, b, c = numpy.random.default_rng(1).random((3, size, size), dtype=numpy.float32)
    return lambda: numpy.matmul(a, b, out=c)


def rows(session: Session) -> Iterator[Row]:
    duel = session.duel(
        session.ours(f"gemm:m={SIZE},n={SIZE},k={SIZE}"), session.peer("numpy", matmul, size=SIZE)
    )
    yield compared(
        f"f32 GEMM, {SIZE}^3", "OpenBLAS", duel.ratio, 1, duel.rates(2 * SIZE**3, "op/s")
    )
