"""`validate` on tables of whole networks, whose values are made from what `run` gives."""

import csv
import json
import zlib

import pytest

import ridgebench
from ridgebench.accuracy import network_cases

DECODER = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 1024,
    "num_attention_heads": 8,
    "intermediate_size": 4096,
    "vocab_size": 4096,
}
BATCHES = (1, 2, 4, 8, 16, 32)
HEADER = "network,runtime,dtype,batch,time_us\n"


def total_of(network, **options):
    return ridgebench.run(network, **{"device": "h100", **options}).totals[0]


def write_convolutions(path, channels):
    path.write_text(f"conv:batch=1,in={channels},out={channels},size=28x28,kernel=3x3,pad=1\n" * 8)


@pytest.fixture
def table(tmp_path):
    """Writes a table beside net.txt and llm.json."""
    write_convolutions(tmp_path / "net.txt", 64)
    (tmp_path / "llm.json").write_text(json.dumps(DECODER))

    def write(text, name="h100.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def test_errors_are_those_of_runs_and_every_third_batch_is_held_out(cli, table, tmp_path):
    totals = [
        total_of(tmp_path / "net.txt", runtime="eager", dtype="f16", batch=b) for b in BATCHES
    ]
    ratios = [3 if batch in (2, 16) else 0.99 for batch in BATCHES]
    rows = zip(BATCHES, totals, ratios, strict=True)
    path = table(
        HEADER
        + "".join(f"net.txt,eager,f16,{b},{1e6 * t['time_s'] / ratio}\n" for b, t, ratio in rows)
        + '"gemm:m=9999999,n=9999999,k=1",eager,f16,1,100\n'
    )
    found = cli("validate", path, "--json", "--out", tmp_path / "out")
    (group,) = found["groups"]
    assert (group["runtime"], group["kind"], group["quantity"]) == (
        "eager",
        "convolutional",
        "time_s",
    )
    assert group["set_aside"] == pytest.approx({"rows": 2, "error": 2, "bias": 2})
    assert group["fitted"] == pytest.approx({"rows": 4, "error": 0.01, "bias": -0.01})
    assert [row["margin"] for row in found["rows"]] == pytest.approx([t["margin"] for t in totals])
    assert found["within_twice_margin"] == pytest.approx(4 / 6)
    assert {row["batch"] for row in found["worst"][:2]} == {2, 16}
    assert group["roofline"]["fitted"]["error"] < 0.1 < 1 < group["roofline"]["set_aside"]["error"]
    assert [row["place"] for row in found["unsupported"]] == [f"{path}:8"]
    assert (tmp_path / "out/validation.png").read_bytes().startswith(b"\x89PNG")
    with (tmp_path / "out/validation.csv").open() as file:
        assert [row["batch"] for row in csv.DictReader(file)] == list(map(str, BATCHES))
    shown = cli("validate", path)
    assert "+200.0%" in shown.stdout
    assert "h100.csv:8" in shown.stderr


def test_a_language_model_has_three_quantities_and_watts_are_one_chips(table, tmp_path):
    path = table(
        "network,dtype,batch,input_len,output_len,tensor_parallel,time_ms,tpot_us,power_w\n"
        "llm.json,bf16,4,64,8,2,5,300,200\n"
    )
    options = {"dtype": "bf16", "batch": 4, "input_len": 64, "output_len": 8, "tensor_parallel": 2}
    total = total_of(tmp_path / "llm.json", **options)
    rows = ridgebench.validate(path)["rows"]
    assert {(row["runtime"], row["kind"]) for row in rows} == {("compiled", "sharded")}
    assert [row["measured"] for row in rows] == pytest.approx([5e-3, 300e-6, 200])
    watts = total["energy_j"] / total["time_s"] / 2
    predicted = [row["predicted"] for row in rows]
    assert predicted == pytest.approx([total["time_s"], total["tpot_s"], watts])
    assert rows[2]["margin"] is None


def test_a_quarter_of_several_networks_is_held_out_and_each_is_read_once(
    table, tmp_path, monkeypatch
):
    names = [f"net{number}" for number in range(1, 6)]
    for number, name in enumerate(names, 1):
        write_convolutions(tmp_path / f"{name}.txt", 32 * number)
    path = table(HEADER + "".join(f"{n}.txt,compiled,f16,{b},9\n" for n in names for b in (1, 4)))
    read, original = [], network_cases.open_graphs
    monkeypatch.setattr(network_cases, "open_graphs", lambda *a: read.append(a) or original(*a))
    rows = ridgebench.validate(path)["rows"]
    assert len(read) == 5
    lowest = sorted(names, key=lambda name: zlib.crc32(name.encode()))[:2]
    assert [row["set_aside"] for row in rows] == [name in lowest for name in names for _ in "12"]
    chosen = ridgebench.validate(path, filter=lowest[1])["rows"]
    assert [row["set_aside"] for row in chosen] == [True, True]


def test_a_runtime_file_runs_its_own_rows_or_those_of_its_base(table, tmp_path):
    own = tmp_path / "slow.toml"
    own.write_text('base = "eager"\n[on.h100.costs]\ndispatch_us = 900\n')
    seconds = total_of(tmp_path / "net.txt", runtime=own, dtype="f16")["time_s"]
    assert seconds == pytest.approx(8 * 900e-6, rel=0.05)
    (row,) = ridgebench.validate(table(HEADER + "net.txt,slow.toml,f16,1,9\n"))["rows"]
    assert (row["runtime"], row["predicted"]) == ("slow", pytest.approx(seconds))
    path = table(HEADER + "net.txt,compiled,f16,1,9\nnet.txt,eager,f16,1,9\n")
    (row,) = ridgebench.validate(path, runtime=own)["rows"]
    assert (row["place"], row["predicted"]) == (f"{path}:3", pytest.approx(seconds))


@pytest.mark.parametrize(
    "text",
    [
        "Our timings\r\n\r\nModel;Runtime;Precision;Batch size;Latency (ms)\r\n"
        ".\\net.txt;Eager;FP16;1024,0;1,5\r\n".encode("utf-16"),
        'time_us\tpower_w\tbatch\tnetwork\tdtype\truntime\n"1,500.0"\tN/A\t1024\tnet.txt\tf16\teager\n',
    ],
)
def test_a_table_reads_as_people_save_it(table, text):
    (row,) = ridgebench.validate(table(text))["rows"]
    read = (row["runtime"], row["dtype"], row["batch"], row["measured"])
    assert read == ("eager", "f16", 1024, pytest.approx(1.5e-3))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.onnx,eager,f16,1,9", "gone.onnx"),
        ("resnet5,eager,f16,1,9", "resnet50"),
        ("cnn,eager,f16,1,9", "name one"),
        ("net.txt,eagre,f16,1,9", "eager"),
        ("net.txt,eager,f17,1,9", "f17"),
        ("net.txt,eager,f16,1.5,9", "whole number"),
        ("net.txt,eager,f16,1,-9", "positive"),
        ("net.txt,eager,f16,1,", "no time"),
        ("net.txt,eager,f16,1,9,5", "more cells"),
    ],
)
def test_a_bad_row_is_named_by_its_line(table, row, message):
    with pytest.raises(ridgebench.InputError, match=rf"h100\.csv:3: .*{message}"):
        ridgebench.validate(table(f"{HEADER}net.txt,eager,f16,1,9\n{row}\n"))


def test_the_options_and_commands_of_layers_are_refused(table):
    path = table(HEADER + "net.txt,eager,f16,1,9\n")
    with pytest.raises(ridgebench.InputError, match="--harness is for layers"):
        ridgebench.validate(path, harness=True)
    with pytest.raises(ridgebench.InputError, match="timings of layers"):
        ridgebench.calibrate(path)
    with pytest.raises(ridgebench.InputError, match="--runtime is for tables of networks"):
        ridgebench.validate(table('layer,time_us\n"gemm:m=1,n=1,k=1",1\n'), runtime="eager")
