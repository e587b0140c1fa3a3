"""Each command calls the Python verb of its name, prints, and sets the exit status."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

import ridgebench
from ridgebench._arguments import Progress
from ridgebench.cli import accuracy, advice, monitoring, studies, sweeps
from ridgebench.cli import options as opt
from ridgebench.cli.console import complain, present, progress, warn
from ridgebench.reports import listings, remarks, terminal

app = typer.Typer(
    help="Which hardware suits each layer, and why: CPU, GPU, TPU and Ascend on one roofline.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_WORKLOADS = typer.Argument(
    metavar="WORKLOAD...",
    help="A catalog name, a suite (cnn, fc, rnn, stencil, transformer), a file, or a layer.",
    show_default=False,
)


def _print_results(
    results: ridgebench.Results, out: Path | None, as_json: bool, layers: bool
) -> None:
    present(results.to_dict(), as_json, terminal.full if layers else terminal.summary)
    warn(remarks.troubles(results.to_dict()))
    if out is not None and results.any_ran:
        complain(f"report: {out / 'report.html'}")


def _measure(
    work: Callable[[Progress], ridgebench.Results], out: Path | None, as_json: bool, layers: bool
) -> None:
    try:
        with progress() as tell:
            results = work(tell)
    except ridgebench.Interrupted as interruption:
        _print_results(interruption.results, out, as_json, layers)
        raise typer.Exit(130) from None
    _print_results(results, out, as_json, layers)
    if results.any_failed or not results.any_ran:
        complain("error: a layer failed" if results.any_failed else "error: nothing could be run")
        raise typer.Exit(1)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ridgebench {ridgebench.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print it and exit."),
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    out: opt.Out = Path("out/demo"),
    device: opt.Device = None,
    tdp: opt.Tdp = None,
    as_json: opt.AsJson = False,
) -> None:
    """The four workload families on every kind of device, with a report."""
    watts = opt.pairs("--tdp", tdp, float)
    _measure(
        lambda tell: ridgebench.demo(out=out, device=device, tdp=watts, progress=tell),
        out,
        as_json,
        layers=False,
    )


@app.command(epilog="Example: ridgebench run resnet50 --device cpu,tpu-v1 --tdp cpu=65 --out out")
def run(
    workloads: Annotated[list[str], _WORKLOADS],
    device: opt.Device = None,
    dtype: opt.DType = None,
    precision: opt.Precision = None,
    cache: opt.Cache = "cold",
    batch: opt.Batch = None,
    dim: opt.Dim = None,
    cell: opt.Cell = None,
    impl: opt.Impl = None,
    threads: opt.Threads = None,
    pattern: opt.Filter = None,
    check: opt.Check = False,
    pass_: opt.Pass = "forward",
    chips: opt.Chips = 1,
    tdp: opt.Tdp = None,
    seconds: opt.Seconds = 0.1,
    energy: opt.Energy = 0,
    out: opt.Out = None,
    trace: opt.Trace = None,
    as_json: opt.AsJson = False,
) -> None:
    """Run workloads on devices, and put each layer on the roofline."""
    timeline = False if trace is None else Path(trace or (out or Path()) / "trace.json")

    def work(tell: Progress) -> ridgebench.Results:
        return ridgebench.run(
            workloads,
            device=device,
            dtype=dtype,
            precision=precision,
            cache=cache,
            batch=batch,
            dim=opt.pairs("--dim", dim, int),
            impl=impl,
            threads=threads,
            filter=pattern,
            check=check,
            pass_=pass_,
            chips=chips,
            cell=cell,
            tdp=opt.pairs("--tdp", tdp, float),
            seconds=seconds,
            energy=energy,
            out=out,
            trace=timeline,
            progress=tell,
        )

    _measure(work, out, as_json, layers=True)
    if timeline:
        complain(f"trace: {timeline}")


@app.command(epilog="Example: ridgebench describe model.onnx --batch 8")
def describe(
    workloads: Annotated[list[str] | None, _WORKLOADS] = None,
    batch: opt.Batch = None,
    dim: opt.Dim = None,
    cell: opt.Cell = None,
    pattern: opt.Filter = None,
    pass_: opt.Pass = "forward",
    as_json: opt.AsJson = False,
) -> None:
    """Layers and their counts, running nothing; with no workload, the catalog."""
    dims = opt.pairs("--dim", dim, int)
    document = ridgebench.describe(
        workloads or [], batch=batch, dim=dims, cell=cell, filter=pattern, pass_=pass_
    )
    present(document, as_json, listings.layers if workloads else listings.catalog)
    for warning in document.get("warnings", []):
        complain(f"warning: {warning}")


@app.command(epilog="Example: ridgebench devices tpu-v1 --toml > mine.toml")
def devices(
    device: Annotated[
        str | None, typer.Argument(help="Show this one's figures and sources.")
    ] = None,
    toml: Annotated[bool, typer.Option("--toml", help="Print it as a file to edit.")] = False,
    as_json: opt.AsJson = False,
) -> None:
    """What is available here, and why the rest is not."""
    if not toml:
        document = ridgebench.devices(device)
        present(document, as_json, listings.figures if device else listings.devices)
        for warning in document["warnings"]:
            complain(f"warning: {warning}")
    elif device is None or as_json:
        raise ridgebench.InputError("--toml takes one device's name, and no --json")
    else:
        print(ridgebench.device_toml(device), end="")


@app.command()
def ceilings(
    device: opt.Device = None,
    threads: opt.Threads = None,
    out: opt.CeilingsOut = None,
    as_json: opt.AsJson = False,
) -> None:
    """Measure this machine's roofs afresh, for later runs to use."""
    present(
        ridgebench.ceilings(",".join(device or ["cpu"]), threads=threads, out=out),
        as_json,
        listings.ceilings,
    )


@app.command()
def verify(
    device: opt.Device = None,
    dtype: opt.DType = None,
    pattern: opt.Filter = None,
    threads: opt.Threads = None,
    as_json: opt.AsJson = False,
) -> None:
    """Check every back end's values against the float64 reference, on awkward shapes."""
    with progress() as tell:
        document = ridgebench.verify(
            device=device, dtype=dtype, filter=pattern, threads=threads, progress=tell
        )
    present(document, as_json, listings.verification)
    if document["failed"] or not document["passed"]:
        complain(
            "error: a check failed" if document["failed"] else "error: nothing could be checked"
        )
        raise typer.Exit(1)


@app.command(epilog="Example: ridgebench report laptop/results.json server/results.json --out both")
def report(
    results: Annotated[list[Path], typer.Argument(help="Results files, or folders that hold one.")],
    out: opt.Out = None,
    tdp: opt.Tdp = None,
    as_json: opt.AsJson = False,
) -> None:
    """One report from stored results, from one or several machines."""
    merged = ridgebench.report(results, out=out, tdp=opt.pairs("--tdp", tdp, float))
    _print_results(merged, out, as_json, layers=False)
    if out is None:
        complain("add --out DIR to write report.html")


app.command(epilog="Example: ridgebench validate times.csv --device v100 --cache warm --out out")(
    accuracy.validate
)
app.command(epilog="Example: ridgebench calibrate times.csv --device v100 --out mine.toml")(
    accuracy.calibrate
)
for topic in (advice, studies, sweeps, monitoring):
    topic.register(app)
