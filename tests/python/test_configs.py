"""Models from Hugging Face configs."""

import json
import re
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ridgebench
from ridgebench import InputError

SMALL = {
    "hidden_size": 96,
    "num_hidden_layers": 5,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "intermediate_size": 200,
    "vocab_size": 1000,
}
SMALL_MATRICES = 5 * (2 * 96 * 96 + 2 * 96 * 24 + 3 * 96 * 200)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("configs"), count()

    def write(model_type, **keys):
        path = folder / f"model{next(numbers)}.json"
        path.write_text(json.dumps({"model_type": model_type, **keys}))
        return path

    return write


def macs(described, pattern=""):
    return sum(x["macs"] * x["count"] for x in described["layers"] if re.search(pattern, x["name"]))


def test_parameters_are_those_of_transformers(config):
    """The counts are of the models that transformers 5.27.1 builds from these keys."""
    for line in Path(__file__).with_name("config-parameters.jsonl").read_text().splitlines():
        parameters, model_type, keys = json.loads(line)
        assert ridgebench.describe(config(model_type, **keys))["parameters"] == parameters, line


# The publishers' parameters, and the MiB of a 16-bit cache at 8,192 and at 32,768 tokens.
PUBLISHED = {
    "smollm2-135m": (134_515_008, 180),
    "llama-3.2-1b": (1_235_814_400, 256, 1024),
    "llama-3.1-8b": (8_030_261_248, 1024, 4096),
    "llama-3.1-70b": (70_553_706_496, 2560, 10240),
    "mistral-nemo-12b": (12_247_782_400, 1280, 5120),
    "mixtral-8x7b": (46_702_792_704, 1024, 4096),
    "qwen2.5-7b": (7_615_616_512, 448, 1792),
    "qwen3-0.6b": (596_049_920, 896, 3584),
    "qwen3-32b-fp8": (32_762_123_264, 2048, 8192),
    "qwen3-30b-a3b": (30_532_122_624, 768, 3072),
    "qwen3-235b-a22b-nvfp4": (235_093_634_560, 1504, 6016),
    "gemma-2-9b": (9_241_705_984, 2016),
    "gemma-3-1b": (999_885_952, 43, 139),
    "gemma-3-27b": (27_009_346_304, 1056, 2976),
    "phi-3-mini-128k": (3_821_079_552, 3072, 12288),
    "gpt-oss-20b": (20_914_757_184, 195, 771),
    "gpt-oss-120b": (116_829_156_672, 292.5, 1156.5),
    "deepseek-v3": (671_026_404_352, 549, 2196),
    "gpt2": (124_439_808,),
    "bert-base-uncased": (109_482_240,),
    "vit-base-patch16-224": (86_567_656,),
    "t5-small": (60_506_624,),
    "flan-t5-small": (76_961_152,),
    "whisper-tiny": (37_760_640,),
}


def test_published_configs(root):
    if not (folder := root.parent / "shared/data/huggingface").is_dir():
        pytest.skip("../shared/data/huggingface is absent")
    for name, (parameters, *caches) in PUBLISHED.items():
        path = folder / f"{name}.json"
        assert ridgebench.describe(path)["parameters"] == parameters, name
        for tokens, mebibytes in zip((8192, 32768), caches, strict=False):
            found = ridgebench.describe(path, input_len=tokens - 192, output_len=192, batch=3)
            assert found["kv_cache_bytes"] == 3 * mebibytes * 2**20, name


T5 = {"d_model": 96, "d_kv": 8, "num_layers": 2, "num_decoder_layers": 3, "d_ff": 200}
WHISPER = {"d_model": 96, "encoder_layers": 2, "decoder_layers": 3, "max_source_positions": 50}
MASKED = 2 * 5 * 8 * (20 * 19 // 2) * 2  # For each element of a head: PyTorch counts these pairs.


@pytest.mark.parametrize(
    ("model_type", "keys", "products", "attention"),
    [
        ("llama", SMALL, 22_310_400, 1_038_720 - 12 * MASKED),
        ("phi3", SMALL, 22_310_400, 1_038_720 - 12 * MASKED),
        ("gemma3_text", SMALL | {"head_dim": 16}, 24_307_200, 1_384_960 - 16 * MASKED),
        (
            "gpt2",
            {"n_embd": 96, "n_layer": 5, "n_head": 8, "vocab_size": 1000},
            30_097_920,
            1_038_720 - 12 * MASKED,
        ),
        ("t5", T5 | {"vocab_size": 1000, "feed_forward_proj": "gated-gelu"}, 13_360_128, 333_824),
        ("whisper", WHISPER, 163_672_896, 2_355_456),
    ],
)
def test_macs_are_those_that_pytorch_counts(config, model_type, keys, products, attention):
    found = ridgebench.describe(config(model_type, **keys), batch=2, input_len=20, output_len=7)
    assert (found["macs"], macs(found, "attention")) == (products + attention, attention)


@given(prompt=st.integers(1, 300), reply=st.integers(1, 3000), window=st.integers(1, 2000))
def test_a_few_steps_have_the_macs_of_the_whole_reply(config, prompt, reply, window):
    path = config("gemma2", **SMALL, head_dim=4, sliding_window=window)
    found = ridgebench.describe(path, input_len=prompt, output_len=reply)

    def keys(*tokens):
        return sum(3 * min(seen, window) + 2 * seen for seen in tokens)

    assert macs(found, "^prefill.*attention") == 64 * keys(*range(1, prompt + 1))
    assert macs(found, "^decode.*attention") == 64 * keys(*range(prompt + 1, prompt + reply))
    assert found["kv_cache_bytes"] == 2 * 2 * 2 * 4 * keys(prompt + reply)
    assert sum(layer["kind"] == "attention" for layer in found["layers"]) <= 13


SLIDING = {"use_sliding_window": True, "max_window_layers": 3}


@pytest.mark.parametrize(
    ("model_type", "keys", "windowed"),
    [
        ("llama", {"sliding_window": 4096}, 0),
        ("mistral", {}, 5),
        ("mistral", {"sliding_window": None}, 0),
        ("mixtral", {}, 0),
        ("phi3", {"sliding_window": 4096}, 5),
        ("qwen2", {"sliding_window": 4096, "max_window_layers": 3}, 0),
        ("qwen3", SLIDING, 2),
        ("qwen2_moe", SLIDING | {"max_window_layers": 2}, 1),
        ("qwen3_moe", SLIDING, 5),
        ("gemma3_text", {"sliding_window_pattern": 5}, 4),
        ("gemma2", {"layer_types": ["full_attention"] * 4 + ["sliding_attention"]}, 1),
    ],
)
def test_which_layers_have_a_window(config, model_type, keys, windowed):
    path = config(model_type, **SMALL, head_dim=4, **keys)
    found = ridgebench.describe(path, input_len=9000, output_len=1000)["kv_cache_bytes"]
    assert found == 32 * (windowed * 4096 + (5 - windowed) * 10000)


def test_a_null_is_not_a_missing_key(config):
    missing, null = (config("mistral", **keys) for keys in ({}, {"num_key_value_heads": None}))
    sizes = [ridgebench.describe(each)["kv_cache_bytes"] for each in (missing, null)]
    assert sizes == [1152 * 32 * 2 * heads * 128 * 2 for heads in (8, 32)]


def test_latent_attention(config):
    found = ridgebench.describe(config("deepseek_v3"), input_len=100, output_len=2)
    assert macs(found, "^prefill.*attention") == 61 * 128 * 5050 * (128 + 64 + 128)
    assert macs(found, "^decode.*attention") == 61 * 128 * 101 * (2 * 512 + 64)
    # Each active parameter is one MAC, but those of the norms.
    norms = 61 * (2 * 7168 + 1536 + 512) + 7168
    assert macs(found, "^decode") - macs(found, "^decode.*attention") == 36_625_603_584 - norms


@pytest.mark.parametrize(
    ("model_type", "keys", "cached"),
    [
        ("llama", SMALL, 5 * 20 * 2 * 24),
        ("gpt2", {}, 12 * 20 * 2 * 768),
        ("deepseek_v3", {}, 61 * 20 * 576),
        ("t5", T5, 3 * (20 + 1) * 2 * 64),
    ],
)
def test_the_cache_is_what_passes_from_prefill_to_decoding(config, model_type, keys, cached):
    found = ridgebench.describe(config(model_type, **keys), input_len=20, output_len=2)
    layers = found["layers"]
    assert cached == sum(
        edge["elements"] * layers[edge["from"]]["count"]
        for edge in found["workloads"][0]["edges"]
        if layers[edge["from"]]["name"][:6] != layers[edge["to"]]["name"][:6] == "decode"
    )


def test_training_is_one_pass_with_all_logits(config):
    found = ridgebench.describe(config("llama", **SMALL), input_len=20, pass_="training")
    assert found["kv_cache_bytes"] == 0
    products = found["macs"] - macs(found, "attention")
    assert products == 3 * 20 * (SMALL_MATRICES + 96 * 1000)


def test_a_config_has_the_macs_of_the_catalog(config):
    vit = config("vit", architectures=["ViTForImageClassification"], num_labels=1000)
    for path, name in ((config("bert"), "bert-base"), (vit, "vit-b16")):
        assert ridgebench.describe(path)["macs"] == ridgebench.describe(name)["macs"]


def test_the_heads_of_bert(config):
    def head(name, **keys):
        found = ridgebench.describe(config("bert", architectures=[name], **keys))
        return macs(found, r"^encoder\.(?!block)"), found["warnings"]

    assert head("BertForSequenceClassification", num_labels=5) == (768 * 773, [])
    assert head("BertForTokenClassification", id2label=dict.fromkeys("012")) == (128 * 768 * 3, [])
    assert "head of BertForMaskedLM is left out" in head("BertForMaskedLM")[1][0]


QWEN_7B = {
    "hidden_size": 3584,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "intermediate_size": 18944,
    "vocab_size": 152064,
}


@pytest.mark.parametrize(
    ("model_type", "keys", "method", "total_size"),
    [
        ("gpt_oss", {}, "mxfp4", 65_248_815_744),
        ("gpt_oss", {"num_hidden_layers": 24, "num_local_experts": 32}, "mxfp4", 13_761_264_768),
        ("qwen2", QWEN_7B, "awq", 5_570_747_392),
        ("qwen2", QWEN_7B, "gptq", 5_575_277_568),
    ],
)
def test_bytes_of_published_checkpoints(config, model_type, keys, method, total_size):
    path = config(model_type, **keys, quantization_config={"quant_method": method})
    assert ridgebench.describe(path)["parameter_bytes"] == total_size


def compressed(weights, targets=("Linear",), **more):
    groups = {"group_0": {"weights": weights, "targets": targets}}
    return {"quant_method": "compressed-tensors", "config_groups": groups, **more}


INT4 = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": 128}
MLP, ATTENTION = 3 * 4096 * 11008, 4 * 4096 * 4096
ALL = 32 * (MLP + ATTENTION)


@pytest.mark.parametrize(
    ("settings", "weights", "width"),
    [
        ({"quant_method": "fp8"}, ALL, 1 + 4 / 16384),
        ({"quant_method": "modelopt", "quant_algo": "NVFP4"}, ALL, 0.5625),
        ({"quant_method": "awq", "zero_point": False, "group_size": 64}, ALL, 0.53125),
        ({"quant_method": "mxfp4", "modules_to_not_convert": ["mlp.gate"]}, ALL, 0.53125),
        ({"quant_method": "mxfp4", "modules_to_not_convert": ["*.self_attn"]}, 32 * MLP, 0.53125),
        ({"quant_method": "mxfp4", "exclude_modules": ["model.layers.1"]}, ALL * 31 / 32, 0.53125),
        (compressed(INT4, ignore=["lm_head"]), ALL, 0.515625),
        (compressed(INT4 | {"symmetric": False}), ALL, 0.51953125),
        (compressed(INT4, ignore=["re:.*mlp"]), 32 * ATTENTION, 0.515625),
        (compressed(INT4, ["re:.*down_proj$"]), 32 * MLP / 3, 0.515625),
    ],
)
def test_quantised_weights(config, settings, weights, width):
    found = ridgebench.describe(config("llama", quantization_config=settings))
    assert found["parameter_bytes"] == 2 * 6_738_415_616 - weights * (2 - width)


@pytest.mark.parametrize(
    ("settings", "math", "weights"),
    [({"quant_method": "fp8"}, "fp8", "fp8"), ({"quant_method": "awq"}, "bf16", "int4")],
)
def test_a_quantised_config_runs_in_its_own_formats(config, settings, math, weights):
    path = config("mixtral", num_hidden_layers=2, quantization_config=settings)
    results = ridgebench.run(path, device="h100", input_len=1, output_len=4000)
    formats = {x["name"]: (x["dtype"], x["weights_dtype"]) for x in results.records}
    assert formats["decode.block1.query"] == formats["decode.block1.experts"] == (math, weights)
    assert formats["decode.block1.router"] == formats["decode.logits"] == ("bf16", "bf16")
    sizes = ridgebench.describe(path, input_len=1, output_len=4000)
    held = sizes["parameter_bytes"] + sizes["kv_cache_bytes"]
    assert held < results.totals[0]["memory_bytes"] < held + 2**20


def test_a_quantised_language_model_inside_another(config):
    settings = compressed(INT4, ignore=["language_model.model.layers.0", "re:vision_tower.*"])
    path = config("llava", text_config={"model_type": "llama"}, quantization_config=settings)
    found = ridgebench.describe(path)
    assert found["parameter_bytes"] == 2 * 6_738_415_616 - ALL * 31 / 32 * (2 - 0.515625)
    assert "only its language model" in found["warnings"][0]


def test_a_folder_with_hf_quant_config(tmp_path, monkeypatch):
    (folder := tmp_path / "Llama-2.0").mkdir()
    (folder / "config.json").write_text('{"model_type": "llama"}')
    (folder / "other.json").write_text('{"model_type": "llama"}')
    settings = {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8"}
    (folder / "hf_quant_config.json").write_text(json.dumps({"quantization": settings}))
    monkeypatch.chdir(tmp_path)
    found = ridgebench.describe("Llama-2.0", folder / "other.json")["workloads"]
    assert [(x["name"], x["parameter_bytes"], x["kv_cache_bytes"]) for x in found] == [
        ("Llama-2.0", 2 * 6_738_415_616 - ALL * (2 - 0.5625), 1152 * 2**18),
        ("other", 2 * 6_738_415_616, 1152 * 2**19),
    ]


def test_lines_of_a_list_share_a_model(config):
    path = config("llama", **SMALL)
    listed = path.with_suffix(".txt")
    listed.write_text(f"{path.name} * 2\n{path.name} input_len=7 output_len=3\n")
    long, short = (ridgebench.describe(path, input_len=n, output_len=3) for n in (50, 7))
    found = ridgebench.describe(listed, input_len=50, output_len=3)
    assert found["macs"] == 2 * long["macs"] + short["macs"]
    assert (found["weights"], found["parameters"]) == (long["weights"], long["parameters"])
    assert found["warnings"] == []


def test_a_sweep_over_a_folder(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "llama", **SMALL}))
    points = ridgebench.sweep(tmp_path, device="t4", batch=[1, 4])["points"]
    one = ridgebench.describe(tmp_path)["macs"]
    assert [point["macs"] for point in points] == [one, 4 * one]


def test_lengths_that_a_workload_cannot_have(config):
    def warning(source, **lengths):
        return "".join(ridgebench.describe(source, **lengths)["warnings"])

    assert warning(config("gpt2"), input_len=1000, output_len=25) == ""
    assert "1,025 tokens are more than its 1,024" in warning(config("gpt2"), output_len=2)
    assert "its 512 positions" in warning(config("bert"), input_len=513)
    assert "its 448 positions" in warning(config("whisper"), output_len=449)
    assert "--output-len is ignored" in warning(config("bert"), output_len=5)
    for source in (config("vit"), config("whisper"), "gpt2"):
        assert "--input-len is ignored" in warning(source, input_len=5)


@pytest.mark.parametrize(
    ("model_type", "keys", "message"),
    [
        ("qwen3_next", {}, "'qwen3_next' is not supported.*example_inputs.*pt2"),
        ("llama4", {"text_config": {"model_type": "llama4_text"}}, "'llama4_text' of llama4"),
        ("llama", {"hidden_size": "big"}, "hidden_size must be a whole number"),
        ("llama", {"hidden_size": None}, "hidden_size must be .*, not null"),
        ("llama", {"num_attention_heads": 0}, "num_attention_heads must be at least 1"),
        ("llama", {"num_hidden_layers": 10**9}, "num_hidden_layers must be at most 1000"),
        ("llama", {"vocab_size": 10**30}, "vocab_size"),
        ("llama", dict.fromkeys(("hidden_size", "intermediate_size"), 2**30), "too large"),
        ("llama", {"num_key_value_heads": 5}, r"num_key_value_heads \(5\) must divide"),
        ("gemma2", {"layer_types": ["full_attention"]}, "layer_types has 1 entries"),
        ("qwen3", {"layer_types": ["linear_attention"] * 32}, "linear_attention"),
        ("mixtral", {"num_experts_per_tok": 9}, "num_experts_per_tok must be from 1 to the 8"),
        ("bert", {"is_decoder": True}, "is_decoder is not supported"),
        ("vit", {"patch_size": 300}, "patch_size"),
        ("llama", {"quantization_config": {"quant_method": "hqq"}}, "'hqq' is not supported"),
        ("llama", {"quantization_config": compressed(INT4, ["re:("])}, "no regular expression"),
    ],
)
def test_a_bad_config_is_refused_by_its_key(config, model_type, keys, message):
    path = config(model_type, **keys)
    with pytest.raises(InputError, match=f"{path.name}: .*{message}"):
        ridgebench.describe(path)


@pytest.mark.parametrize("command", [ridgebench.describe, ridgebench.recommend])
def test_a_file_that_is_no_config(tmp_path, command):
    path = tmp_path / "config.json"
    for text, message in (
        ('{"model_type": "llama",\n', "config.json:2: not valid JSON"),
        ("[]", "is a JSON object"),
        ('{"hidden_size": 8}', "no 'model_type'"),
        (" " * (2**24 + 1), "limit of 16,777,216 bytes"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            command(path)


def test_recommend_tells_a_config_from_results(config, tmp_path):
    path = config("llama", **SMALL)
    ridgebench.run(path, device="t4", out=tmp_path)
    named, stored = (
        ridgebench.recommend(each, device="t4") for each in (path, tmp_path / "results.json")
    )
    assert stored["plan_time_s"] == pytest.approx(named["plan_time_s"])
    with pytest.raises(InputError, match="these are results"):
        ridgebench.describe(tmp_path / "results.json")
