"""Layers that several chips share. The expected sizes are worked out by hand from the configs."""

import json

import onnx
import pytest
from onnx_text import graph

import ridgebench
from ridgebench import InputError

LLAMA = {
    "model_type": "llama",
    "hidden_size": 256,
    "num_hidden_layers": 3,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "intermediate_size": 640,
    "vocab_size": 1001,
}
DEEPSEEK = {
    "model_type": "deepseek_v3",
    "q_lora_rank": 96,
    "kv_lora_rank": 64,
    "qk_nope_head_dim": 32,
    "qk_rope_head_dim": 16,
    "v_head_dim": 32,
    "n_routed_experts": 16,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 128,
    "first_k_dense_replace": 1,
}
SHORT = {"input_len": 16, "output_len": 2}


@pytest.fixture
def config(tmp_path):
    def write(**keys):
        path = tmp_path / "model.json"
        path.write_text(json.dumps(LLAMA | keys))
        return path

    return write


def on_each_chip(workload, chips, prefix="", **options):
    layers = ridgebench.describe(workload, tensor_parallel=chips, **options)["layers"]
    return {
        x["name"].removeprefix(prefix): x["chip_layer"]
        for x in layers
        if x["name"].startswith(prefix)
    }


def collectives(layers):
    return [name for name, layer in layers.items() if layer.startswith("allreduce")]


def test_a_decoder_is_split_by_columns_and_then_by_rows(config):
    assert on_each_chip(config(), 2, "prefill.", **SHORT) == {
        "embed": "embedding:rows=501,dim=256,lookups=16",
        "embed.allreduce": "allreduce:size=4096,chips=2",
        "block1.norm1": "norm:op=layer,rows=16,width=256",
        "block1.query": "gemm:m=16,n=128,k=256",
        "block1.query.rotary": "eltwise:op=mul,size=2048,other=512",
        "block1.key": "gemm:m=16,n=32,k=256",
        "block1.key.rotary": "eltwise:op=mul,size=512",
        "block1.value": "gemm:m=16,n=32,k=256",
        "block1.attention": "attention:batch=1,heads=4,q=16,kv=16,dim=32,kv_heads=1,causal=1",
        "block1.output": "gemm:m=16,n=256,k=128",
        "block1.output.allreduce": "allreduce:size=4096,chips=2",
        "block1.add1": "eltwise:op=add,size=4096",
        "block1.norm2": "norm:op=layer,rows=16,width=256",
        "block1.gate": "gemm:m=16,n=320,k=256,act=silu",
        "block1.up": "gemm:m=16,n=320,k=256",
        "block1.product": "eltwise:op=mul,size=5120",
        "block1.down": "gemm:m=16,n=256,k=320",
        "block1.down.allreduce": "allreduce:size=4096,chips=2",
        "block1.add2": "eltwise:op=add,size=4096",
        "norm": "norm:op=layer,rows=1,width=256",
        "logits": "gemm:m=1,n=501,k=256",
        "logits.gather": "allreduce:size=501,chips=2",
    }


@pytest.mark.parametrize("family", ["llama", "qwen3", "phi3"])
def test_key_heads_and_their_cache_are_copied_beyond_their_number(config, family):
    path = config(model_type=family, head_dim=32)
    (own,) = ridgebench.describe(path, tensor_parallel=8, **SHORT)["workloads"]
    assert own["chip_kv_cache_bytes"] == 3 * 18 * 2 * 32 * 2 == own["kv_cache_bytes"] / 2
    matrices = 3 * 256 * (32 + 2 * 32 + 32 + 3 * 80) + 2 * 126 * 256
    norms = 7 * 256 + 3 * 64 * (family == "qwen3")
    assert own["chip_parameter_bytes"] == 2 * (matrices + norms)
    layers = on_each_chip(path, 8, "prefill.block1.", **SHORT)
    assert layers["query.rotary"] == layers["key.rotary"] == "eltwise:op=mul,size=512"


def test_latent_attention_keeps_its_cache_and_experts_share_one_all_reduce(config):
    path = config(**DEEPSEEK)
    layers = on_each_chip(path, 4, "decode.block2.", **SHORT)
    assert collectives(layers) == ["output.allreduce", "shared.add.allreduce"]
    expected = {
        "query.down": "gemm:m=1,n=96,k=256",
        "query.up": "gemm:m=1,n=96,k=96",
        "kv.down": "gemm:m=1,n=80,k=256",
        "key.up": "gemm:m=1,n=64,k=32,batch=2",
        "output": "gemm:m=1,n=256,k=64",
        "router": "gemm:m=1,n=16,k=256",
        "experts": "moe:tokens=1,hidden=256,intermediate=32,experts=16,top_k=2",
        "shared.down": "gemm:m=1,n=256,k=32",
    }
    assert {name: layers[name] for name in expected} == expected
    (own,) = ridgebench.describe(path, tensor_parallel=4, **SHORT)["workloads"]
    assert own["chip_kv_cache_bytes"] == own["kv_cache_bytes"] == 3 * 18 * 80 * 2


@pytest.mark.parametrize(
    "keys",
    [{"model_type": "gemma2"}, {"model_type": "qwen2_moe"}, {"model_type": "gpt_oss"}, DEEPSEEK],
)
def test_a_step_has_two_all_reduces_a_block_and_one_more(config, keys):
    layers = ridgebench.describe(
        config(**keys), tensor_parallel=4, filter="^decode.*allreduce$", **SHORT
    )
    assert sum(x["count"] for x in layers["layers"]) == 2 * 3 + 1


def test_an_onnx_decoder_is_split_by_its_heads(tmp_path):
    nodes = (
        "heads = Constant<value_ints = [1, 1, 4, 16]>() flat = Constant<value_ints = [1, 1, 64]>()"
    )
    for x in "qkv":
        nodes += f" {x}0 = MatMul(x, w{x}) {x}1 = Reshape({x}0, heads)"
        nodes += f" {x} = Transpose<perm = [0, 2, 1, 3]>({x}1)"
    nodes += """ keys = Concat<axis = 2>(old_k, k) values = Concat<axis = 2>(old_v, v)
        t = Transpose<perm = [0, 1, 3, 2]>(keys) s = MatMul(q, t) p = Softmax(s)
        a = MatMul(p, values) b = Transpose<perm = [0, 2, 1, 3]>(a) c = Reshape(b, flat)
        o = MatMul(c, wo) y = Add(o, x)"""
    inputs = "float[1,1,64] x, float[1,4,9999,16] old_k, float[1,4,9999,16] old_v"
    weights = {f"w{x}": [64, 64] for x in "qkvo"}
    onnx.save(graph(inputs, nodes, "y keys values", **weights), path := tmp_path / "step.onnx")
    assert list(on_each_chip(path, 2).values()) == [
        *["gemm:m=1,n=32,k=64"] * 3,
        "attention:batch=1,heads=2,q=1,kv=10000,dim=16",
        "gemm:m=1,n=64,k=32",
        "allreduce:size=64,chips=2",
        "eltwise:op=add,size=64",
    ]
    (total,) = ridgebench.run(path, device="h100", tensor_parallel=2).totals
    assert total["memory_bytes"] == pytest.approx(2 * (2 * 10000 * 32 + 4 * 64 * 32), rel=1e-3)


def test_an_activation_waits_for_the_sum_and_a_small_head_is_repeated(tmp_path):
    nodes = "a = MatMul(x, u) b = Relu(a) c = MatMul(b, v) d = Relu(c) y = MatMul(d, w)"
    onnx.save(graph("float[4,64] x", nodes, u=[64, 96], v=[96, 32], w=[32, 2]), tmp_path / "a.onnx")
    assert list(on_each_chip(tmp_path / "a.onnx", 4).values()) == [
        "gemm:m=4,n=24,k=64,act=relu",
        "gemm:m=4,n=32,k=24",
        "allreduce:size=128,chips=4",
        "eltwise:size=128,act=relu",
        "gemm:m=4,n=2,k=32",
    ]


@pytest.mark.parametrize(
    ("keys", "chips", "words"),
    [
        ({}, 3, "3 chips cannot share 8 attention heads"),
        ({"num_attention_heads": 12, "num_key_value_heads": 4, "head_dim": 8}, 6, "4 key and"),
        ({"intermediate_size": 642}, 4, "642 output features evenly, at layer prefill.block1.gate"),
        ({}, 0, "--tensor-parallel must be from 1"),
    ],
)
def test_a_size_that_does_not_divide_is_named(config, keys, chips, words):
    with pytest.raises(InputError, match=words):
        ridgebench.describe(config(**keys), tensor_parallel=chips)


@pytest.mark.parametrize(
    ("workload", "device", "words"),
    [
        ("resnet50", "h100", "none that can be split; --chips shares out the batch"),
        ("lstm-1024", "h100", "none that can be split"),
        ("allreduce:size=8,chips=2", "h100", "cannot shard it again"),
        ("mlp", "cpu", "cpu cannot run on 2 chips: it is real hardware"),
        ("mlp", "skylake", "no link between such chips"),
    ],
)
def test_what_cannot_be_sharded_is_refused(workload, device, words):
    with pytest.raises(InputError, match=words):
        ridgebench.run(workload, device=device, tensor_parallel=2)


def test_a_network_that_is_mostly_repeated_is_warned_of_or_refused(tmp_path):
    def listed(rows):
        path = tmp_path / f"{rows}.txt"
        path.write_text(f"conv:in=10,out=10,size=10x10,kernel=1x1\ngemm:m={rows},n=100,k=10\n")
        return ridgebench.describe(path, tensor_parallel=2)

    assert "repeats 25% of its MACs, as in conv layer" in listed(30)["warnings"][0]
    with pytest.raises(InputError, match="repeats 67% of its MACs"):
        listed(5)


def test_totals_have_the_networks_work_one_chips_memory_and_all_chips_energy(config):
    def total(**options):
        options |= SHORT | {"device": "h100", "tdp": {"h100": 100}}
        return ridgebench.run(config(), **options).totals[0]

    one, pair = total(batch=2), total(batch=2, tensor_parallel=2)
    both = total(batch=4, tensor_parallel=2, chips=2)
    assert [(x["chips"], x["tensor_parallel"]) for x in (one, pair, both)] == [
        (1, 1),
        (2, 2),
        (4, 2),
    ]
    assert one["macs"] == pair["macs"] == both["macs"] / 2
    assert 0.5 < pair["memory_bytes"] / one["memory_bytes"] < 0.52
    for key in ("memory_bytes", "time_s", "ttft_s", "tpot_s"):
        assert both[key] == pytest.approx(pair[key])
    assert both["energy_j"] == pytest.approx(400 * both["time_s"])


def test_training_has_each_all_reduce_again_and_no_gather(config):
    options = {"pass_": "training", "input_len": 16}
    names = collectives(on_each_chip(config(), 2, **options))
    assert len(names) == 6
    assert {name + ".dgrad" for name in names[:3]} == set(names[3:])
    options |= {"device": "h100", "batch": 2}
    whole, sharded, both = (
        ridgebench.run(config(), **options, **more).totals[0]
        for more in ({}, {"tensor_parallel": 2}, {"tensor_parallel": 2, "chips": 2})
    )
    assert whole["macs"] == sharded["macs"] == both["macs"]
    assert sharded["all_reduce_s"] is None
    assert both["all_reduce_s"] > 0
