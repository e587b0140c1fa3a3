"""The folder of a command that takes `--out DIR` and `--figures FORMAT`."""

from collections.abc import Iterable
from pathlib import Path

from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Source
from ridgebench.base.files import prepare_folder


def prepare_outputs(
    out: Source | None, figures: str | None, *names: str, inputs: Iterable[Source] = ()
) -> Path | None:
    """Checks both options, and that the files `names` can be written. Call it before the work."""
    if figures is not None:
        from ridgebench.reports.figures import FORMATS

        if figures not in FORMATS:
            raise InputError("--figures: " + unknown_name("format", figures, FORMATS))
        if out is None:
            raise InputError("--figures needs a folder for them; add --out DIR")
    return None if out is None else prepare_folder(out, *names, inputs=inputs)
