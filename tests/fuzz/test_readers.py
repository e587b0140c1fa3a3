"""Damaged files of every format are used, or refused with an InputError.

Each target damages a sound file at random and takes it as far as a user would. With
FUZZ_EXAMPLES=5000 in the environment they run for longer, on fresh seeds.
"""

import contextlib
import json
import os
import re
from pathlib import Path

import onnx
import onnx.parser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ridgebench
from ridgebench.readers.timings import read_timings

HERE = Path(__file__).parent
STORED = HERE.parent / "python"
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "0"))
LAYERS = (HERE / "layers.txt").read_text().split()
INTEGERS = [0, 1, -1, 2, 3, 7, 1000, 10**6, 2**31, 2**40, 2**62, 2**63 - 1, -(2**63)]
NUMBERS = [*INTEGERS, 2**64, 10**400, 0.5, 1e-6, 0.01, 1e-320, 1e308, -1e308]
WORDS = [*"\"',;:=*#x \t\n\\/[]{}.-_\0\ufeff\u0663\xb2\xdf", "", "nan", "inf", "1,000", "9" * 5000]
VALUES = [*NUMBERS, None, True, "", "x", "\ud800", "$\\x$", "\0", [], {}, [None], [[]], {"x": None}]
TOPOLOGY = "Layer,IFMAP Height,IFMAP Width,Filter Height,Filter Width,Channels,Num Filter,Strides\n"
WORKLOADS = {
    "list.txt": "Title\n" + "\n".join(LAYERS) + " * 3\nfc gemm:m=1,n=2,k=3\nmlp * 2\nlist.txt a=1",
    "conv.csv": TOPOLOGY + "a,9,8,3,2,4,5,2,\nb_DP,9,9,3,3,4,1,1,\n",
    "gemm.csv": 'Layer;M;N;K;Sparsity\n"a";2;3;4;2:4\nb;1,024;5.0;1e3;\n',
    "shapes": 'g2mb1ic4ih9oc6oh4kh3sh2ph1dh1n"a*3"\n2x3x4:1x4x5\nl2t3mb5sic7dhc4 --deconv\n'
    "ic2oc3id4od8kd2sd2 --pool ic3iw9kw3\n",
}
CONFIGURATION = """[architecture_presets]
ArrayHeight: 8\nArrayWidth: 4\nIfmapSramSzkB: 64\nFilterSramSzkB: 64\nOfmapSramSzkB: 64
Dataflow: ws\nBandwidth: 10,2\n[run_presets]\nInterfaceBandwidth: USER
"""
TIMINGS = 'layer,dtype,pass,cache,time_us\n"gemm:m=1,n=2,k=3",f16,forward,warm,1.5\n' * 2


def damaged_text(random, text):
    tokens = re.findall(r"\d+|[a-zA-Z_]+|.", text, re.DOTALL)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(tokens))
        if (choice := random.random()) < 0.5:
            at = random.choice([i for i, token in enumerate(tokens) if token.isdigit()] or [at])
            tokens[at] = str(random.choice(NUMBERS))
        else:
            word = random.choice(WORDS if choice < 0.85 else tokens)
            tokens[at] = word + random.choice(["", tokens[at]])
    return "".join(tokens)


def damage_document(random, document):
    """A walk from the top, so that a small table is hit as often as a large one."""
    while True:
        key = random.choice(list(document if isinstance(document, dict) else range(len(document))))
        value = document[key]
        if not value or not isinstance(value, dict | list) or random.random() < 0.1:
            break
        document = value
    if (choice := random.random()) < 0.2:
        del document[key]
    elif choice < 0.3 and isinstance(document, list):
        document.append(value)
    else:
        number = isinstance(value, int | float) and choice < 0.7
        document[key] = json.loads(json.dumps(random.choice(NUMBERS if number else VALUES)))


def fields_of(message):
    for field, value in message.ListFields():
        yield message, field, value
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from fields_of(inner)


def damage_graph(random, model):
    fields = list(fields_of(model))
    owner, field, value = random.choice(fields)
    if field.name == "op_type":
        others = [each.name for each in onnx.defs.get_all_schemas()]
    elif field.type == field.TYPE_INT64:
        others = INTEGERS
    else:
        others = [v for _, f, v in fields if f is field]
    if isinstance(value, str | bytes | int | float):
        setattr(owner, field.name, random.choice(others))
    elif hasattr(value, "ListFields") or random.random() < 0.1:
        owner.ClearField(field.name)
    elif (choice := random.random()) < 0.2:
        del value[random.randrange(len(value))]
    elif field.message_type or choice < 0.4:
        value.append(random.choice(value))
    else:
        other = random.choice(others)
        value[random.randrange(len(value))] = other if others is INTEGERS else random.choice(other)


def workload(random, folder):
    name = random.choice(list(WORKLOADS))
    text = WORKLOADS[name].replace("list.txt", random.choice(["gemm:m=1,n=1,k=1 #", "list.txt"]))
    (folder / name).write_text(damaged_text(random, text))
    options = random.choice([{}, {"batch": 3}, {"pass_": "training"}])
    ridgebench.describe(folder / name, **options)


def graph(random, folder):
    model = onnx.parser.parse_model(random.choice((HERE / "graphs.txt").read_text().split("\n\n")))
    for _ in range(random.randint(1, 3)):
        damage_graph(random, model)
    (folder / "net.onnx").write_bytes(model.SerializeToString())
    ridgebench.describe(folder / "net.onnx", pass_=random.choice(["forward", "training"]))


def run_on(random, device):
    results = ridgebench.run(random.choice(LAYERS), device=device, precision=16)
    json.dumps(results.to_dict(), allow_nan=False)
    assert not results.any_failed, results.records[0]["reason"]


def configuration(random, folder):
    (folder / "array.cfg").write_text(damaged_text(random, CONFIGURATION))
    run_on(random, folder / "array.cfg")


def device_file(random, folder):
    text = (STORED / "device-calibrated-format-1.toml").read_text()
    (folder / "chip.toml").write_text(damaged_text(random, re.sub(" *#.*", "", text)))
    run_on(random, folder / "chip.toml")


def figures(random, folder):
    """A sound file with figures at the ends of their range."""
    base = random.choice(
        ["tpu-v1", "tpu-v3", "tpu-v5e", "ascend-910", "davinci-tiny", "a100", "skylake"]
    )
    keys = re.findall(r"(?m)^(\w+) = \d", ridgebench.device_toml(base))
    chosen = random.sample(keys, random.randint(1, 3))
    lines = [f"{key} = {random.choice([1e-6, 0.01, 1, 3, 1000, 10**6])}" for key in chosen]
    (folder / "chip.toml").write_text("\n".join([f'base = "{base}"', *lines]))
    run_on(random, folder / "chip.toml")


def timings(random, folder):
    (folder / "times.csv").write_text(damaged_text(random, TIMINGS))
    assert all(each.time_s > 0 for each in read_timings(folder / "times.csv")[0])
    ridgebench.validate(folder / "times.csv", device="v100")


def results(random, folder):
    sound = STORED / "results-joined-format-1.json"
    document = json.loads(sound.read_text())
    del document["totals"], document["verdicts"]  # They are worked out anew.
    for _ in range(random.randint(1, 2)):
        damage_document(random, document)
    path = folder / "results.json"
    path.write_text(json.dumps(document))
    ridgebench.load(path)
    uses = [
        lambda: ridgebench.report(path, sound),
        lambda: ridgebench.compare(sound, path),
        lambda: ridgebench.recommend(path),
        lambda: ridgebench.validate(path, device="v100"),
    ]
    if EXAMPLES:  # Drawing takes a second.
        uses.append(lambda: ridgebench.report(path, out=folder / "report"))
    for use in uses:
        with contextlib.suppress(ridgebench.InputError):
            use()


@pytest.mark.parametrize(
    "target", [workload, graph, configuration, device_file, figures, timings, results]
)
@settings(max_examples=EXAMPLES or 20, derandomize=not EXAMPLES)
@given(random=st.randoms(use_true_random=True))
def test_a_damaged_file_is_used_or_refused(tmp_path_factory, target, random):
    try:
        target(random, tmp_path_factory.mktemp("fuzz"))
    except ridgebench.InputError as error:
        assert str(error).strip()
