"""No output replaces a user's file, and a folder's files always belong together."""

import errno
import os
import threading
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import ridgebench
from ridgebench.base.files import save_together
from ridgebench.base.ownership import is_replaceable
from ridgebench.reports import figures
from ridgebench.reports.pages import results as page

GEMM = "gemm:m=64,n=64,k=64"
EXPORTS = ["csv", "google-benchmark", "github-action-benchmark", "bencher", "bencher-v0"]
WRITERS = {
    "run": lambda out: ridgebench.run(GEMM, device="v100", out=out, trace=True),
    "recommend": lambda out: ridgebench.recommend(GEMM, device="v100", batch=1, out=out),
    "ceilings": lambda out: ridgebench.ceilings("v100", out=out),
    "sweep": lambda out: ridgebench.sweep("gemm:m=1,2,n=k=8", device="v100", out=out),
    "validate": lambda out: ridgebench.validate("v100.csv", out=out, figures="svg"),
    "calibrate": lambda out: ridgebench.calibrate(
        "v100.csv", fit="launch_us", evaluations=2, out=out / "mine.toml"
    ),
    "claims": lambda out: ridgebench.claims(filter="tpus-suit-cnns-speed", group="2017", out=out),
    "reproduce": lambda out: ridgebench.reproduce(
        "jouppi2017", filter="^speed", out=out, figures="pdf"
    ),
    "nightly": lambda out: ridgebench.nightly("suite.toml", out=out),
    "export": lambda out: [ridgebench.export(FORMAT_1, format=each, out=out) for each in EXPORTS],
}
FORMAT_1 = Path(__file__).with_name("results-format-1.json")


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("suite.toml").write_text(f'workloads = ["{GEMM}"]\ndevice = ["v100"]\n')
    rows = "".join(f'"gemm:m=8,n={n},k=8",5\n' for n in range(8, 16))
    Path("v100.csv").write_text("layer,time_us\n" + rows)
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_knows_its_own_files_and_keeps_all_others(command, out):
    WRITERS[command](out)
    written = [path for path in contents(out) if path.suffix not in (".journal", "")]
    assert written
    assert [path for path in written if not is_replaceable(path)] == []
    for path in written:
        path.write_text("mine")
    with pytest.raises(ridgebench.InputError, match="ridgebench did not write it"):
        WRITERS[command](out)
    assert {path.read_text() for path in written} == {"mine"}


@pytest.mark.parametrize("name", ["index.html", "site.css", "common.js", "data/catalogue.js"])
def test_a_site_is_refused_before_the_night_is_spent(name, out):
    (out / "data").mkdir()
    (out / name).write_text("<!doctype html><title>My notes on ridgebench</title>")
    before = contents(out)
    with pytest.raises(ridgebench.InputError, match=name):
        ridgebench.nightly("suite.toml", out=out, progress=lambda *_: pytest.fail("it began"))
    ridgebench.history("import", FORMAT_1)
    with pytest.raises(ridgebench.InputError, match=name):
        ridgebench.dashboard(out=out)
    assert contents(out) == before


def test_an_edited_style_sheet_and_other_data_are_the_users(out):
    ridgebench.history("import", FORMAT_1)
    (out / "data").mkdir()
    (bundle := out / "data/0123456789ab.js").write_text("mine()")
    ridgebench.dashboard(out=out)
    assert bundle.read_text() == "mine()"
    with (out / "site.css").open("a") as file:
        file.write("body { color: red }")
    with pytest.raises(ridgebench.InputError, match=r"site\.css"):
        ridgebench.dashboard(out=out)


@pytest.mark.parametrize(
    ("suffix", "metadata"),
    [("png", None), ("svg", {"Date": None}), ("pdf", {"CreationDate": None})],
)
def test_the_first_releases_figures_are_told_from_a_users(suffix, metadata, out):
    path = out / f"validation.{suffix}"
    (out / "results.json").write_bytes(FORMAT_1.read_bytes())
    Figure().savefig(path)
    assert not is_replaceable(path)
    Figure().savefig(path, dpi=200, metadata=metadata)
    assert is_replaceable(path)


def test_an_export_or_a_trace_does_not_replace_results(out):
    (results := out / "old.json").write_bytes(FORMAT_1.read_bytes())
    with pytest.raises(ridgebench.InputError, match="it is no export"):
        ridgebench.export(FORMAT_1, format="bencher", out=results)
    with pytest.raises(ridgebench.InputError, match="it is no trace"):
        ridgebench.run(GEMM, device="v100", trace=results)


@pytest.fixture
def quick_page(monkeypatch):
    """A page without figures still names its devices."""
    monkeypatch.setattr(page, "embedded", lambda _: {"source": "", "width": 1})
    monkeypatch.setattr(figures, "draw_all", lambda _: [(name, None) for name in ["rooflines"]])


def fill_disk(monkeypatch, after):
    left = iter(range(after))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("room", [0, 1, 2])
def test_a_full_disk_leaves_no_report_of_other_results(room, out, monkeypatch, quick_page):
    ridgebench.run(GEMM, device="v100", out=out)
    before = contents(out)
    fill_disk(monkeypatch, room)
    with pytest.raises(OSError, match="No space") as caught:
        ridgebench.run(GEMM, device="tpu-v4", out=out)
    assert [record["device"] for record in caught.value.results.records] == ["tpu-v4"]
    if room < 2:
        assert contents(out) == before
    else:
        assert {path.name: b"tpu-v4" in data for path, data in contents(out).items()} == {
            "results.json": True,
            "results.csv": True,
        }


def test_a_full_disk_leaves_the_earlier_site_whole(out, monkeypatch):
    ridgebench.nightly("suite.toml", out=out)
    ridgebench.history("import", FORMAT_1)
    before = contents(out)
    fill_disk(monkeypatch, 7)
    with pytest.raises(OSError, match="No space"):
        ridgebench.dashboard(out=out)
    assert contents(out) == before


def test_a_slow_report_does_not_land_beside_a_later_runs_results(out, monkeypatch, quick_page):
    first, second = (ridgebench.run(GEMM, device=name) for name in ("v100", "tpu-v4"))
    other = threading.Thread(target=second.save, args=[out])
    render = page.render

    def slow(document, advice):
        if threading.current_thread() is not other:
            other.start()
            other.join(0.5)
        return render(document, advice)

    monkeypatch.setattr(page, "render", slow)
    first.save(out)
    other.join()
    assert [b"tpu-v4" in data for data in contents(out).values()] == [True] * 3


def test_a_report_keeps_its_permissions(out, quick_page):
    results = ridgebench.run(GEMM, device="v100")
    results.save(out).chmod(0o600)
    assert results.save(out).stat().st_mode & 0o777 == 0o600


def test_figures_stay_only_with_their_numbers(out):
    def save(table, suffix):
        data = {"a.json": "{}", "a.csv": "place,layer,set_aside,measured_s,predicted_s\n" + table}
        save_together(
            out, data, ["a.svg", "a.p??"], [(f"a.{suffix}", figures.rendered(Figure(), suffix))]
        )
        return {path.suffix for path in out.iterdir()} - {".json", ".csv"}

    assert [save("1", "svg"), save("1", "pdf"), save("2", "png")] == [
        {".svg"},
        {".svg", ".pdf"},
        {".png"},
    ]
