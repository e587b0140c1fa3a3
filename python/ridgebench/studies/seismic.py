"""The elastic wave step of SeWaS, and its derivatives as products on a matrix unit."""

from math import ceil, prod

from ridgebench.studies.chip import StudyChip
from ridgebench.studies.runner import NamedWorkload
from ridgebench.studies.workload_run import WorkloadRun

_SIZE = (100, 200, 200)
CELLS = prod(_SIZE)
ELASTIC_STEP = NamedWorkload("elastic:size={}x{}x{}".format(*_SIZE))
LEAST_SPEEDUP = 1.5
"""What the products must gain over the direct step to be worth it: they do only a part of it."""
_DERIVATIVES = 18
_TAPS = 4


def _matrix_depth(chip: StudyChip) -> int:
    """The depth of one matrix instruction; for a tensor core, that of a WMMA fragment."""
    return int(chip.parameters.get("array_side", chip.parameters.get("cube_side", 16)))


def banded_products(chip: StudyChip, dtype: str | None = None) -> tuple[WorkloadRun, float]:
    """Runs a step's derivatives as products with a banded matrix; the rest is taken to be free.

    Returns:
        The run, and the share of its issued MACs that do not multiply by zero.
    """
    depth = _matrix_depth(chip)
    rows = ceil(_DERIVATIVES * CELLS / max(1, depth - _TAPS + 1))
    run = chip.run(f"gemm:m={rows},n={depth},k={depth}", dtype=dtype)
    issued = run.records[0].details.get("issued_macs") or run.total.macs
    return run, _DERIVATIVES * CELLS * _TAPS / issued
