"""Claims about Huawei's Da Vinci cores."""

from ridgebench.studies.claim import Claim, Evidence, Study
from ridgebench.studies.evidence import aside, counted, lead, nearest_power, resting_on, weigh
from ridgebench.studies.experiments.peers import BUSY
from ridgebench.studies.experiments.tpus import macs_per_cycle

CHIPS = ("davinci-max", "davinci-lite", "davinci-tiny", "ascend-310", "ascend-910")
_SOURCE = "Summaries of Liao et al. 2021"


def _cube(study: Study) -> Evidence:
    run = study.lab["davinci-max"].run(BUSY)
    what = f"{run.total['device']} in {run.total['dtype']}"
    yield nearest_power(what, resting_on(run.rate / 2, [run]), "MACs/s", 4096)
    yield aside(f"{what}, while it multiplies", macs_per_cycle(run), "MACs/cycle")


def _vector(study: Study) -> Evidence:
    core, size = study.lab["davinci-max"], 2**24
    run = core.run(f"eltwise:op=add,size={size}", dtype="f32")
    bits = 32 * size / (run.cycles * run.detail("utilisation_vector"))
    yield nearest_power(f"{core.name}, adding", counted(bits), "bits/cycle", 2048)


def _sharing(study: Study) -> Evidence:
    core = study.lab["davinci-max"]
    cube, vector = (core.run(BUSY, dtype=dtype) for dtype in ("f16", "f32"))
    extra = resting_on(100 * 2 * vector.rate / cube.rate, [cube, vector])
    what = f"{core.name}: twice the vector unit's f32 rate, as in f16, over the cube's"
    yield weigh(what, extra, "%", least=10)


def _one_design(study: Study) -> Evidence:
    for role in CHIPS[:3]:
        run = study.lab[role].run("resnet50")
        share = resting_on(100 * run.total["peak_fraction"], [run])
        yield weigh(f"{run.total['device']}: ResNet-50's share of its peak", share, "%", least=20)
    small, large = (study.lab[role].run(BUSY) for role in CHIPS[3:])
    what = f"{large.total['device']} over {small.total['device']} on a large product"
    yield weigh(what, lead(large, small), least=10)


CLAIMS = (
    Claim(
        "cube-4096-macs-a-second",
        "The Da Vinci cube does 4096 16-bit MACs a second",
        _SOURCE,
        "That is the power of two nearest to its rate on a large product.",
        _cube,
    ),
    Claim(
        "vector-2048-bits",
        "The Da Vinci vector unit takes 2048 bits at once",
        _SOURCE,
        "That is the power of two nearest to the bits that it gives in a cycle of adding.",
        _vector,
    ),
    Claim(
        "cube-vector-balance",
        "Matrix work goes to the cube or the vector unit, to balance the load",
        _SOURCE,
        "The vector unit could add at least 10% to the cube's rate on a large product.",
        _sharing,
    ),
    Claim(
        "davinci-scales",
        "One core design spans tiny devices to training, whose chips are far larger",
        _SOURCE,
        "Max, Lite and Tiny each reach a fifth of their peak on ResNet-50, and the Ascend 910 is "
        "at least 10 times as fast as the 310.",
        _one_design,
    ),
)
