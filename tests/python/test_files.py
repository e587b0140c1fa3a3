"""Layer lists, device files and stored results."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ridgebench
from ridgebench.base.files import prepare_folder, write_atomically
from ridgebench.readers.timings import read_timings

GEMM = "gemm:m=1,n=2048,k=2048"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_layer_list_reads_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "net.txt"
    path.write_bytes(
        "# caf\xe9\r\n\r\ngemm:m=2,n=3,k=4\r\n gemm:m=5, n=6, k=7,\r\n".encode(encoding)
    )
    assert ridgebench.describe(path, batch=2)["macs"] == 2 * (24 + 210)


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "net.txt").write_text("gemm:m=2,n=3,k=4\n\ngemm:m=2,n=3\n")
    with pytest.raises(ridgebench.InputError, match=r"net\.txt:3: .*missing key 'k'"):
        ridgebench.describe(tmp_path / "net.txt")


@given(st.text("gemconvlst:=,x-0123456789kniuzhd ", max_size=40))
def test_any_text_is_a_workload_or_an_input_error(text):
    try:
        assert ridgebench.describe("gemm:" + text)["macs"] > 0
    except ridgebench.InputError as error:
        assert str(error)


def test_a_device_file_changes_the_result(tmp_path):
    (tmp_path / "same.toml").write_text(ridgebench.device_toml("tpu-v1"))
    (tmp_path / "fast.toml").write_text('base = "tpu-v1"\nmemory_bandwidth_gb_s = 68\n')
    devices = ["tpu-v1", tmp_path / "same.toml", tmp_path / "fast.toml"]
    base, same, fast = ridgebench.run(GEMM, device=devices).records
    assert (same["device"], same["cycles"]) == ("same", base["cycles"])
    assert base["time_s"] / fast["time_s"] == pytest.approx(2, rel=0.03)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('base = "tpu-v1"\nclock_mz = 1', "Did you mean 'clock_mhz'"),
        ('base = "tpu-v1"\nclock_mhz = 0', "'clock_mhz' must be positive"),
        ('base = "tpu-v1"\nclock_mhz = "fast"', "'clock_mhz' must be a number"),
        ('base = "tpu-v1"\naccumulators_mib = 0.0001', "accumulators_mib"),
        ('base = "ascend-910"\nl0a_kib = 0.25', "l0a_kib"),
        ('base = "ascend-910"\ncores = 1.5', "'cores' must be a whole number"),
        ('base = "cpu"', "real hardware"),
        ("base = ", "chip.toml"),
        ("base = \u201ctpu-v1\u201d", "chip.toml:1: .* left double quotation mark"),
    ],
)
def test_a_bad_device_file_names_its_key(tmp_path, text, message):
    (tmp_path / "chip.toml").write_text(text)
    with pytest.raises(ridgebench.InputError, match=message):
        ridgebench.devices(tmp_path / "chip.toml")


def store(path, results, **context):
    document = results.to_dict()
    path.write_text(json.dumps(document | {"context": document["context"] | context}))
    return path


def test_machines_stay_apart_and_equal_predictions_count_once(tmp_path):
    results = ridgebench.run("gemm:m=8,n=8,k=8", device="cpu,v100", seconds=0.01)
    files = [store(tmp_path / name, results, machine=name) for name in ("a", "b")]
    merged = ridgebench.report(files, tdp={"cpu@b": 50})
    assert [(r["device"], r["tdp_w"]) for r in merged.records] == [
        ("cpu@a", None),
        ("v100", 300),
        ("cpu@b", 50),
    ]


def test_unlike_runs_are_never_summed(tmp_path):
    runs = [
        ridgebench.run("mlp", device="v100"),
        ridgebench.run("mlp", device="v100", cache="warm"),
        ridgebench.run("mlp", device="v100", batch=1),
    ]
    merged = ridgebench.report([store(tmp_path / str(i), run) for i, run in enumerate(runs)])
    assert [(t["workload"], t["device"], t["time_s"]) for t in merged.totals] == [
        ("mlp", "v100", runs[0].totals[0]["time_s"]),
        ("mlp", "v100 (warm)", runs[1].totals[0]["time_s"]),
        ("mlp#2", "v100", runs[2].totals[0]["time_s"]),
    ]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(format=2), "newer ridgebench"),
        (lambda d: d.pop("records"), "has no 'records'"),
        (lambda d: d["records"][0].update(time_s="fast"), r"records\[0\].time_s must be a number"),
        (lambda d: d["records"][0].update(time_s=float("nan")), "NaN"),
        (lambda d: d["records"][0].update(time_s=None), "time_s must be positive"),
        (lambda d: d["devices"][0]["roofs"].update(compute=3), "roofs.compute"),
        (lambda d: d["devices"][0]["roofs"].update(launch_s="x"), "roofs.launch_s"),
        (lambda d: d["devices"].append(d["devices"][0]), "a second 'v100'"),
        (lambda d: d["records"][0].update(time_s=1e-320), r"records\[0\].time_s must be 0, or"),
        (lambda d: d["records"][0].update(ops=-1), r"records\[0\].ops"),
        (lambda d: d["records"][0].update(name="\ud800"), "half of a character"),
        (lambda d: d["context"].update(machine=[1]), "context.machine"),
        (lambda d: d["records"][0].update(status="okay"), r"\[0\].status: .* Did you mean 'ok'"),
        (lambda d: d["records"][0].update(dtype="f17"), r"records\[0\].dtype"),
        (lambda d: d["records"][0].update(count=0), r"\[0\].count must be at least 1, not 0"),
        (lambda d: d["records"][0].pop("layer"), r"results.json: records\[0\] has no 'layer'"),
        (
            lambda d: d["records"][0]["details"].update(x=None),
            "details.x must be a number, not null",
        ),
        (
            lambda d: d["workloads"][0]["graph"].update(edges=[[1]]),
            r"graph.edges\[0\] must be a list of length at least 3",
        ),
        (lambda d: d.update(format="1"), "whole number for 'format'"),
    ],
)
def test_damaged_results_name_the_field(tmp_path, damage, message):
    document = ridgebench.run(GEMM, device="v100").to_dict()
    damage(document)
    (tmp_path / "results.json").write_text(json.dumps(document))
    with pytest.raises(ridgebench.InputError, match=message):
        ridgebench.load(tmp_path)


def test_unknown_fields_survive_loading_joining_and_saving(tmp_path):
    def parts(document):
        context = document["context"].get("runs", [document["context"]])[0]
        device = document["devices"][0]
        return [context, device, device["roofs"], document["workloads"][0], document["records"][0]]

    document = ridgebench.run(GEMM, device="v100").to_dict()
    for number, part in enumerate(parts(document)):
        part["later"] = {"number": number}
    (tmp_path / "one.json").write_text(json.dumps(document))
    assert ridgebench.load(tmp_path / "one.json").to_dict() == document
    other = ridgebench.run(GEMM, device="t4")
    ridgebench.report(tmp_path / "one.json", other, tdp={"v100": 9}, out=tmp_path)
    saved = json.loads((tmp_path / "results.json").read_text())
    assert [part["later"]["number"] for part in parts(saved)] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        (["1.500", "2.250"], None),
        (["1.500", "900"], None),
        (["1,500", "900"], None),
        (["1.500", "2.5"], 1.5),
        (["1.500", "2,5"], 1500),
        (["1.500", "1.250.000"], 1500),
        (["1,5E+03", "2"], 1500),
    ],
)
def test_a_mark_that_may_be_of_thousands_is_never_guessed(tmp_path, times, seconds):
    path = tmp_path / "TIMES.CSV"
    path.write_text("sep=;\nlayer ;time_s ;;\n" + "".join(f"{GEMM};{t};;\n" for t in times))
    if seconds:
        assert read_timings(path)[0][0].time_s == seconds
    else:
        with pytest.raises(ridgebench.InputError, match=r"CSV:3: .* decimals or thousands"):
            read_timings(path)


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    def pieces():
        yield "new"
        raise KeyboardInterrupt

    (path := tmp_path / ("x" * 255)).write_text("{}")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(path, pieces())
    assert [each.read_text() for each in tmp_path.iterdir()] == ["{}"]
    write_atomically(path, b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_name_that_cannot_be_written_is_noticed_beforehand(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to("absent/file")
    for name in ("folder", "link", "x" * 300):
        with pytest.raises(ridgebench.InputError, match=f"cannot write .*{name}"):
            prepare_folder(tmp_path, "sound", name)
