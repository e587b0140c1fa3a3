"""The commands that hold a device model against measured times."""

from pathlib import Path
from typing import Annotated

import typer

import ridgebench
from ridgebench.cli import options as opt
from ridgebench.cli.console import complain, present, progress
from ridgebench.reports import accuracy

_Timings = Annotated[
    Path, typer.Argument(help="A table (layer,dtype,pass,time_us), or a results.json.")
]
_Cache = Annotated[
    str | None,
    typer.Option("--cache", help="cold, warm or N: how a table was timed (cold by default)."),
]
_Measured = Annotated[
    str | None, typer.Option("--measured", help="Whose times to take, if the file has several.")
]
_Harness = Annotated[
    bool,
    typer.Option("--harness", help="Fit a constant and terms in m*k and m*n outside the device."),
]
_HarnessFor = Annotated[
    str | None,
    typer.Option("--harness-for", metavar="DTYPE,...", help="The same, for these alone."),
]


def validate(
    timings: _Timings,
    device: opt.Device = None,
    cache: _Cache = None,
    dtype: opt.DType = None,
    pattern: opt.Filter = None,
    measured: _Measured = None,
    harness: _Harness = False,
    harness_for: _HarnessFor = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Write validation.json and a figure here."),
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """A device model's error on measured times."""
    document = ridgebench.validate(
        timings,
        device=device,
        cache=cache,
        dtype=dtype,
        filter=pattern,
        measured=measured,
        harness=harness_for or harness,
        out=out,
    )
    present(document, as_json, accuracy.validation)
    for warning in accuracy.troubles(document):
        complain(f"warning: {warning}")
    if not document["rows"]:
        complain("error: nothing could be run")
        raise typer.Exit(1)
    if out is not None:
        complain(f"figure: {out / 'validation.png'}")


def calibrate(
    timings: _Timings,
    device: opt.Device = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.toml", help="The device file to write.")
    ] = None,
    fit: Annotated[
        list[str] | None,
        typer.Option(
            "--fit",
            metavar="KEY[=LEAST:MOST],...",
            help="The figures to fit. By default, those that have a range.",
        ),
    ] = None,
    cache: _Cache = None,
    dtype: opt.DType = None,
    pattern: opt.Filter = None,
    measured: _Measured = None,
    harness: _Harness = False,
    harness_for: _HarnessFor = None,
    evaluations: Annotated[
        int, typer.Option("--evaluations", help="How often the search may predict the rows.")
    ] = 300,
    as_json: opt.AsJson = False,
) -> None:
    """Fit a device's figures to measured times, and write it as a device file."""
    with progress() as tell:
        document = ridgebench.calibrate(
            timings,
            device=device,
            out=out,
            fit=fit,
            cache=cache,
            dtype=dtype,
            filter=pattern,
            measured=measured,
            harness=harness_for or harness,
            evaluations=evaluations,
            progress=tell,
        )
    present(document, as_json, accuracy.calibration)
    for warning in accuracy.troubles(document):
        complain(f"warning: {warning}")
    if not document["set_aside"]["rows"]:
        complain("warning: no row is set aside, so the device stays unvalidated")
    elif document["set_aside"]["error"] > 1.1 * document["before"]["set_aside"]["error"] + 1e-3:
        complain("warning: the rows set aside got worse; use more timings, or fit fewer figures")
    complain(f"device: {out}" if out else "add --out FILE.toml to keep the device")


def register(app: typer.Typer) -> None:
    example = "validate times.csv --device v100 --cache warm --out out"
    app.command(epilog=opt.examples(example))(validate)
    app.command(epilog=opt.examples("calibrate times.csv --device v100 --out mine.toml"))(calibrate)
