"""Tables are read by their columns' names, and no number in one is dropped in silence."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import ridgebench
from ridgebench.readers.text import decoded
from ridgebench.readers.timings import read_timings

CONV = "Layer,IFMAP Height,IFMAP Width,Filter Height,Filter Width,Channels,Num Filter,"
GEMM = "gemm:m=64,n=32,k=16"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def save(text, name="net.csv"):
        (folder / name).write_text(text)
        return folder / name

    return save


def layers(found):
    return [(layer["layer"], layer["count"]) for layer in found["layers"]]


@pytest.mark.parametrize(
    ("text", "layer", "count"),
    [
        (
            "Layer,Input Height,Input Width,In Channels,Out Channels,Kernel Height,Kernel Width,"
            "Stride\nc,225,225,3,64,7,7,2",
            "conv:in=3,out=64,size=225x225,kernel=7x7,stride=2",
            1,
        ),
        ("Layer,M,N,K,Batch\nqk,128,128,64,12", "gemm:m=128,n=128,k=64,batch=12", 1),
        ("Count,Layer,K,N,M\n12,ffn,16,32,64", GEMM, 12),
        ("Layer,M,N,K,Batch,Count\nffn,64,32,16", GEMM, 1),
        (",M,N,K\n0,64,32,16", GEMM, 1),
        ("Layer,M,N,K\nTotal,64,32,16", GEMM, 1),
        (
            CONV + "Strides,Padding,Batch,Groups\nc,56,56,3,3,64,64,1,1,32,64",
            "conv:batch=32,in=64,out=64,size=56x56,kernel=3x3,pad=1,groups=64",
            1,
        ),
        (
            CONV + "Stride Height,Stride Width\nc,700,161,20,5,1,32,2,1",
            "conv:in=1,out=32,size=700x161,kernel=20x5,stride=2x1",
            1,
        ),
        (
            CONV + "Stride Height,Stride Width,Padding,Groups\nc,9,9,3,3,1,32,2,,,",
            "conv:in=1,out=32,size=9x9,kernel=3x3,stride=2",
            1,
        ),
        (
            CONV + "Strides,Padding\nc,224,224,7,7,3,64,2,same",
            "conv:in=3,out=64,size=224x224,kernel=7x7,stride=2,pad=2,pad_end=3",
            1,
        ),
        (CONV + "Strides\nDPT_head,8,8,3,3,4,6,1", "conv:in=4,out=6,size=8x8,kernel=3x3", 1),
        (CONV + "Strides\nDP1,8,8,3,3,4,6,1", "conv:in=4,out=24,size=8x8,kernel=3x3,groups=4", 1),
    ],
)
def test_every_column_that_changes_the_work_is_read(saved, text, layer, count):
    found = ridgebench.describe(saved(text))
    assert layers(found) == [(ridgebench.describe(layer)["layers"][0]["layer"], count)]
    assert found["warnings"] == []


@given(
    sizes=st.fixed_dictionaries(
        {"H": st.integers(9, 30), "W": st.integers(9, 30), "pad": st.integers(0, 3)}
        | dict.fromkeys(
            ("kh", "kw", "stride", "dilation", "groups", "batch", "count"), st.integers(1, 3)
        )
        | dict.fromkeys(("in_channels", "out_channels"), st.sampled_from([6, 12]))
    ),
    order=st.permutations(range(12)),
)
def test_a_padded_convolution_has_a_frameworks_size(saved, sizes, order):
    columns = [list(sizes.items())[at] for at in order]
    text = "\n".join(",".join(map(str, row)) for row in zip(("name", "c"), *columns, strict=True))
    macs = sizes["count"] * sizes["batch"] * sizes["in_channels"] * sizes["out_channels"]
    for size, kernel in ((sizes["H"], sizes["kh"]), (sizes["W"], sizes["kw"])):
        starts = range(-sizes["pad"], size + sizes["pad"], sizes["stride"])
        reach = (kernel - 1) * sizes["dilation"]
        macs *= kernel * sum(start + reach < size + sizes["pad"] for start in starts)
    assert ridgebench.describe(saved(text))["macs"] == macs // sizes["groups"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fc1,128,4096,1O24\nfc2,1,8,8", "1: K .* not '1O24'"),
        ("fc1,l28,4O96,1024\nfc2,1,8,8", "1: M .* not 'l28'"),
        ("Layer,M,N,K\nfc1,10³,8,8", "2: M .* not '10³'"),
        ("fc1,1,8,8,12", "1: it has more cells"),
        ("fc0,1,8\nLayer,M,N,K\nfc1,1,8,8", "1: numbers above the header"),
        ("fc0,1,8,8\nLayer,M,N,K\nfc1,1,8,8", "2: M .* not 'M'"),
        ("Layer,M,N,K\nfc1,128,4,096,1,024", "2: it has more cells"),
        ("Layer,M,N,K,\nfc1,128,4,512,64,", "2: it has more cells"),
        ("Layer,M,N,K,Batch\nfc1,128,4,096,64", "2: '4,096' is split"),
        ("Layer,M,N,K\nfc1,1,8,8\nfc2;1;8;1O24", "3: M .* missing"),
        ("Layer M N K\nlayer 1 128 4096 1024", "2: it has more cells"),
        ("Layer,a,b,c\nfc1,1,8,8", "1: the header 'Layer,a,b,c' has no column M, N, K"),
        (CONV + "Step\nc,8,8,3,3,4,4,2", "1: the header .* has no column Strides"),
        ("Layer,M,N,K,m\nfc1,1,8,8,2", "1: 'M' and 'm' both give M"),
        ("Layer,M,N,K,Groups\nfc1,1,8,8,2", "2: '2' in the column 'Groups'"),
        (CONV + "Strides,Pad Top\nc,8,8,3,3,4,4,2,1", "2: '1' in the column 'Pad Top'"),
        (CONV + "Strides,Type\nc,8,8,3,3,4,4,2,pool", "2: 'pool' in the column 'Type'"),
        (CONV + "Strides\nc,8,8,3,3,4,4,2,2\nd,8,8,3,3,4,4,2,1", "3: it has more cells"),
        ("Layer,M,N,K\nfc1,1,8,8\nTotal,2,8,8", "3: 'Total' may be a layer"),
        ("Layer,M,N,K,Count\nfc1,1,8,8,0", "2: Count must be a positive"),
    ],
)
def test_a_row_that_cannot_be_read_whole_is_refused(saved, text, message):
    with pytest.raises(ridgebench.InputError, match=rf"net\.csv:{message}"):
        ridgebench.describe(saved(text))


def test_other_columns_of_numbers_are_named(saved):
    found = ridgebench.describe(saved("Layer,M,Heads,N,K,Note,,\nfc,64,12,32,16,x,,7"))
    assert layers(found) == [(GEMM, 1)]
    assert found["warnings"] == ["net: these columns of numbers are ignored: 'Heads', column 8"]
    series = saved("run,value\n" + "".join(f"{9 * at},1.5\n" for at in range(9)))
    assert "ignored: 'run'" in ridgebench.changes(series)["warnings"][0]


@pytest.mark.parametrize(
    "line", ["resnet5O", "resnet 50", "Bert base", "my model.onx", "gemm 64 32 16", "gpt2 x 12"]
)
def test_a_mistyped_first_line_is_no_title(saved, line):
    with pytest.raises(ridgebench.InputError, match=r"net\.txt:1: "):
        ridgebench.describe(saved(f"{line}\n{GEMM}\n", "net.txt"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("--mb=8 mb1ic2oc3 ic4oc5", ["gemm:m=8,n=3,k=2", "gemm:m=8,n=5,k=4"]),
        ("--mb=0,8\nmb5ic2oc3", ["gemm:m=5,n=3,k=2", "gemm:m=8,n=3,k=2"]),
        ("ic2oc3 --mb=8 --reset ic4oc5", ["gemm:m=2,n=3,k=2", "gemm:m=2,n=5,k=4"]),
        (
            "--rnn --mb=4 --alg=VANILLA_LSTM --direction=concat t3sic8",
            ["lstm:batch=4,input=8,hidden=8,steps=3,directions=2"],
        ),
    ],
)
def test_benchdnn_options_that_change_the_work_are_read(saved, text, expected):
    found = ridgebench.describe(saved(text, "shapes"))
    assert (layers(found), found["warnings"]) == ([(each, 1) for each in expected], [])


@pytest.mark.parametrize("line", ["--mb=x", "mb=8", "--dir=BWD_W", "--match=a", "l28x64:64x32"])
def test_a_benchdnn_line_that_would_change_the_work_is_never_skipped(saved, line):
    with pytest.raises(ridgebench.InputError, match="shapes:1: "):
        ridgebench.describe(saved(f"{line}\nic2oc3\n", "shapes"))


def test_timings_take_their_precision_and_name_other_columns(saved):
    path = saved(f'layer,precision,time_us,batch,m,watts\n"{GEMM}",fp32,10,1,64,250\n')
    found = ridgebench.validate(path, device="v100")
    assert found["rows"][0]["dtype"] == "f32"
    assert found["warnings"] == [f"{path}: these columns of numbers are ignored: 'watts'"]


@pytest.mark.parametrize("column", ["batch", "Batch Size", "M", "chips"])
def test_a_timing_whose_column_contradicts_its_layer_is_refused(saved, column):
    with pytest.raises(ridgebench.InputError, match=f"csv:2: its column '{column}' has 8"):
        read_timings(saved(f'layer,{column},time_us\n"{GEMM}",8,10\n'))


def test_numbers_above_a_header_are_refused(saved):
    with pytest.raises(ridgebench.InputError, match="csv:1: a timing above"):
        read_timings(saved(f'"{GEMM}",9\nlayer,time_us\n"{GEMM}",10\n'))
    with pytest.raises(ridgebench.InputError, match="csv:1: numbers above"):
        ridgebench.changes(saved("0,5\nindex,value\n1,5\n2,5\n"))


@given(
    name=st.text("aZ09_-/ éßñµ²×½–“”→α№ş卷积層слой레😀", min_size=1, max_size=12),  # noqa: RUF001
    rows=st.sampled_from([1, 40]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
@example(name="ñ", rows=40, encoding="utf-8")
def test_unicode_is_never_taken_for_another_encoding(name, rows, encoding):
    text = "Layer,M,N,K\n" + f"{name},1,2,3\n" * rows
    assert decoded(text.encode(encoding), "net.csv") == text


@pytest.mark.parametrize("pattern", [r"(\w+.?)+zz$", r"^(.|..|\w)*(?<=zz)\1", "(a{3000}){3000}"])
def test_a_filter_cannot_run_for_ever(pattern):
    with pytest.raises(ridgebench.InputError, match="the filter"):
        ridgebench.describe("resnet50", filter=pattern)


def test_a_filter_has_pythons_syntax():
    found = ridgebench.describe("mlp0", filter=r"(?i)^FC(?![12])\d$")
    assert [layer["name"] for layer in found["layers"]] == ["fc3", "fc4", "fc5"]
