"""Long C++ work lets other threads run, and threads share the devices safely."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

import ridgebench
from ridgebench import _core
from ridgebench.engine.evaluation import Evaluator, RunOptions

GEMM = "gemm:m=256,n=256,k=256"


def _runner(device):
    return Evaluator(_core.open_device(device), RunOptions(cache="warm", check=True, budget_s=0.01))


def _bindings():
    tpu, runner = _core.open_device("tpu-v1"), _runner("tpu-v1")
    workload = _core.compile(_core.find_graphs(GEMM)[0])
    stored = ridgebench.run("resnet50", device="v100").to_dict()
    record = ridgebench.run(GEMM, device="tpu-v1").records[0]
    return {
        "evaluate": lambda: runner.evaluate(workload),
        "verify": lambda: tpu.verify(GEMM, "int8", 0),
        "predict": lambda: tpu.predict([(GEMM, "int8", "cold")] * 100),
        "trace": lambda: tpu.trace(workload, record, 1000),
        "analyse": lambda: _core.analyse(stored["records"], stored["devices"], []),
    }


@pytest.mark.parametrize("name", ["evaluate", "verify", "predict", "trace", "analyse"])
def test_another_thread_runs_during_the_work(name):
    work = _bindings()[name]
    begun, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: begun.wait() and ran.set())
    other.start()
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So the other thread runs only if the work releases the lock.
    try:
        time.sleep(0.01)
        begun.set()
        deadline = time.monotonic() + 5
        while not ran.is_set() and time.monotonic() < deadline:
            work()
        assert ran.is_set()
    finally:
        sys.setswitchinterval(usual)
        other.join()


def test_measurements_take_turns_and_predictions_do_not_wait():
    layer = "stencil:shape=star,radius=1,size=16x16x16"
    workload = _core.compile(_core.find_graphs(layer)[0])
    first, second, predicting = _runner("cpu"), _runner("cpu"), _runner("v100")
    second.evaluate(workload)
    others = []

    def while_the_first_has_the_cpu(index, records):
        others.extend(pool.submit(each.evaluate, workload) for each in (second, predicting))
        assert others[1].result(60).records[0].status == "ok"
        assert not wait(others[:1], 0.4).done

    with ThreadPoolExecutor(2) as pool:
        first.evaluate(workload, [0], while_the_first_has_the_cpu)
        assert others[0].result(60).records[0].checked


def test_runs_in_several_threads_give_what_one_gives():
    def work(_):
        return ridgebench.run("mlp", "lstm-1024", device="tpu-v4,ascend-910,v100").records

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [work(0)] * 4
