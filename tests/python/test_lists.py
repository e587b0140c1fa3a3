"""benchdnn's shape files, and lists of layers and of files."""

import csv
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ridgebench


@pytest.fixture(scope="session")
def describe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")

    def call(text, name="shapes", **options):
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return ridgebench.describe(path, **options)

    return call


def layers(found):
    return [(layer["layer"], layer["count"]) for layer in found["layers"]]


def test_benchdnn_counts_equal_the_expected_ones(benchdnn_data):
    with (benchdnn_data / "expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        found = ridgebench.describe(benchdnn_data / row["file"])
        counts = [layer["count"] for layer in found["layers"]]
        expected = [int(row[key]) for key in ("macs", "layers", "layers_repeated")]
        assert [found["macs"], len(counts), sum(counts)] == expected, row
        assert found["workloads"][0]["edges"] == []


AXIS = st.tuples(*[st.integers(1, 9)] * 2, *[st.integers(1, 3)] * 2, st.none() | st.integers(0, 9))


@given(st.lists(AXIS, min_size=1, max_size=3), st.integers(0, 2))
def test_a_given_output_size_stands_whatever_the_padding(describe, axes, gaps):
    text = "g2ic4oc6"
    for a, (size, out, kernel, stride, pad) in zip("whd", axes, strict=False):
        text += f"_i{a}{size}o{a}{out}k{a}{kernel}s{a}{stride}d{a}{gaps}"
        text += "" if pad is None else f"p{a}{pad}"
    assert describe(text)["macs"] == 2 * 6 * 2 * math.prod(o * k for _, o, k, *_ in axes)


@pytest.mark.parametrize(
    ("name", "text", "macs"),
    [
        ("a", "mb1ic2oc3ih8kh3", 6 * 36 * 9),
        ("a.txt", "mb1ic2oc3id8kd3sd2", 6 * 27 * 27),
        ("a.csv", "mb1ic2oc3ih8kh3sh2iw8kw3", 6 * 3 * 6 * 9),
        ("a.log", 'mb1ic2oc3iw8kw9kw3sh1ph0n"x:12"', 6 * 6 * 3),
        ("deconv/a", "mb1ic2oc3ih4oh8kh2sh2", 6 * 16 * 4),
        ("a", "--deconv mb1ic2oc3ih4oh8kh2sh2", 6 * 16 * 4),
        ("conv/a", "3x1x4x5:1x2x5x6:3x2x4x6n_x*2", 2 * 6 * 120),
        ("a", "ic2oc3ih4 # 5x5:5x5\nic2\\\noc3 0x3:3x4", 2 * 6 * 16 + 12),
        ("a", 'My network\n"IC2OC3n""a b*3""",,\n', 3 * 12),
        ("a", "l2t3mb5sic7dhc4", 2 * 3 * 5 * 4 * 14),
    ],
)
def test_descriptors(describe, name, text, macs):
    assert describe(text, name)["macs"] == macs


def test_the_cell_and_the_batch_are_the_users(describe):
    found = describe('t3sic4slc5n"x*2"', cell="lstm", batch=3)
    assert layers(found) == [("lstm:batch=6,input=5,hidden=4,steps=3", 2)]
    assert (found["weights"], found["warnings"]) == (2 * 4 * 4 * 9, [])
    assert "--cell" in describe("t3sic4")["warnings"][0]
    with pytest.raises(ridgebench.InputError, match="Did you mean 'lstm'"):
        describe("t3sic4", cell="lstn")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ic2oc3ih8kh3zz1", "unknown conv key 'zz'"),
        ("ic2ih8kh3", "missing key 'oc'"),
        ("ic2oc3ih8oh8", "missing key 'kh'"),
        ("g4ic2oc4ih8kh3", "does not divide"),
        ("ic2oc3ih2kh5", "larger than its padded input"),
        ("4x5:6x7", "cannot be multiplied"),
        ('ic2oc3n"x*0"', "repeat count"),
        ("ic2oc99999999999999999999", "too large"),
        ("--batch=other", "name that file"),
        ("words", "not a descriptor"),
    ],
)
def test_a_bad_descriptor_is_named(describe, line, message):
    with pytest.raises(ridgebench.InputError, match=f"shapes:3: .*{message}"):
        describe(f"ic1oc1\n\n{line}\n")


@pytest.mark.parametrize(
    "text",
    [
        "My layers\nlayer\ngemm:m=2,n=3,k=4",
        '"gemm:m=2,n=3,k=4",,',
        "GEMM : M=2; N=3;\tK=4;",
        "fc1\tgemm:m=2 n=3 k=4 # first",
    ],
)
@pytest.mark.parametrize("name", ["net.txt", "net.csv"])
def test_a_list_reads_as_people_type_it(describe, text, name):
    assert layers(describe(text, name)) == [("gemm:m=2,n=3,k=4", 1)]


def test_a_list_combines_files_that_keep_their_weights(describe):
    describe("Layer,M,N,K\na,2,3,4\nb,2,5,3\n", "my step.csv")
    found = describe("my step.csv\nmy step.csv * 10\ngemm:m=1,n=2,k=3 * 4\n", "all.txt", batch=2)
    assert [layer["count"] for layer in found["layers"]] == [1, 1, 10, 10, 4]
    assert (found["macs"], found["weights"]) == (2 * (11 * 54 + 24), 27 + 24)
    assert found["workloads"][0]["edges"] == [
        {"from": first, "to": first + 1, "elements": 12} for first in (0, 2)
    ]


def test_a_file_that_two_lists_name_has_one_set_of_weights(describe):
    describe("Layer,M,N,K\na,2,3,4\n", "part.csv")
    for name in ("left.txt", "right.txt"):
        describe("part.csv\ngemm:m=1,n=1,k=5\n", name)
    assert describe("left.txt\nright.txt\nleft.txt", "both.txt")["weights"] == 12 + 2 * 5


def test_prefill_and_decode_share_their_weights(describe):
    prefill, decode = map(ridgebench.describe, ["llama-prefill", "llama-decode"])
    found = describe("llama-prefill\nllama-decode * 9", "chat.txt")
    assert found["macs"] == prefill["macs"] + 9 * decode["macs"]
    assert found["weights"] == prefill["weights"]


def test_each_line_may_give_its_file_dimensions(describe, onnx_data):
    path = onnx_data / "edge/symbolic_batch.onnx"
    assert describe(f"{path} batch=3 * 2\n{path}", "net.txt")["macs"] == 7 * 4608


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("loop.txt", r"loop\.txt:1: .*includes itself"),
        ("gemm:m=1,n=1,k=1\nabsent.onnx * 2", r"loop\.txt:2: .*absent\.onnx: no such file"),
        ("gemm:m=1,n=1,k=64*4", "loop.txt:1: .*repeat count"),
        ("gemm:m=1,n=1,k=1\nstray words", "loop.txt:2: "),
        ("mlp\ngemm:m=1,n=1,k=1", "loop.txt:1: 'mlp' may be a title"),
        ("resnet50 * 900000000000", "overflows"),
    ],
)
def test_a_bad_list_is_named(describe, text, message):
    with pytest.raises(ridgebench.InputError, match=message):
        describe(text, "loop.txt")
