"""The elastic step on a vector unit, and what a matrix unit could make of it."""

from math import ceil, prod

from ridgebench.studies.chip import Chip, Run

SIZE = (100, 200, 200)
CELLS = prod(SIZE)
LAYER = "elastic:size={}x{}x{}".format(*SIZE)
WORTH_IT = 1.5
"""The lead that the products need, as they do only a part of the step."""
_DERIVATIVES = 18
_TAPS = 4


def _block(chip: Chip) -> int:
    """The depth of one matrix instruction; a tensor core's is a WMMA fragment's."""
    return int(chip.figures.get("array_side", chip.figures.get("cube_side", 16)))


def as_products(chip: Chip, dtype: str | None = None) -> tuple[Run, float]:
    """A step's derivatives as products with a banded matrix, by default in the native dtype, and
    the share of their MACs that are not zeros. The sums and the materials are taken to be free."""
    block = _block(chip)
    rows = ceil(_DERIVATIVES * CELLS / max(1, block - _TAPS + 1))
    run = chip.run(f"gemm:m={rows},n={block},k={block}", dtype=dtype)
    issued = run.records[0]["details"].get("issued_macs") or run.total["macs"]
    return run, _DERIVATIVES * CELLS * _TAPS / issued
