#!/usr/bin/env python3
"""Prints the predicted time of one network in each form that it can be saved in.

    compare_spellings.py DIR [--blocks N] [--models vit,whisper]

It builds Whisper-tiny's encoder, ViT and SmolLM2 from their configs, with random weights, and
exports them into DIR unless they are there already. Beside the exports stand the module and the
config. It exits 1 if two forms of one network are more than 5% apart. It needs torch, transformers
and onnxscript.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers

import ridgebench

DEVICES = ("h100", "tpu-v5e")
TOLERANCE = 0.05
TOKENS = 128
EXPORTERS: dict[str, dict[str, Any]] = {
    "torchscript": {"dynamo": False},
    "dynamo": {"dynamo": True},
    "opset23": {"dynamo": True, "opset_version": 23},
}
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = {
    "whisper": "openai/whisper-tiny",
    "vit": "google/vit-base-patch16-224",
    "smollm2-prefill": SMOLLM2,
    "smollm2-step": SMOLLM2,
}
CONFIG_OPTIONS: dict[str, dict[str, Any]] = {
    "whisper": {"filter": r"^encoder\."},
    "vit": {},
    "smollm2-prefill": {"input_len": TOKENS, "output_len": 1},
    "smollm2-step": {"input_len": TOKENS, "output_len": 2, "filter": r"^decode\."},
}


class Encoder(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> Any:
        return self.model(x)[0]


class Decoder(torch.nn.Module):
    """Takes and returns its cache as plain tensors, and gives the last token's logits."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
        cache = transformers.DynamicCache()
        for block, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, block)
        out = self.model(ids, attention_mask=mask, past_key_values=cache, logits_to_keep=1)
        return out.logits, *(x for each in cache.layers for x in (each.keys, each.values))


@dataclass
class Network:
    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    outputs: list[str] = field(default_factory=lambda: ["output"])


def config_of(model: str, blocks: int | None) -> Any:
    config = transformers.AutoConfig.from_pretrained(MODELS[model])
    config.num_hidden_layers = blocks or config.num_hidden_layers
    return config


def decoder(config: Any, past: int, tokens: int) -> Network:
    inputs = {
        "input_ids": torch.ones(1, tokens, dtype=torch.long),
        "attention_mask": torch.ones(1, past + tokens, dtype=torch.long),
    }
    caches = [f"{i}.{kind}" for i in range(config.num_hidden_layers) for kind in ("key", "value")]
    for name in caches if past else ():
        shape = (1, config.num_key_value_heads, past, config.head_dim)
        inputs[f"past_key_values.{name}"] = torch.randn(shape)
    module = Decoder(transformers.LlamaForCausalLM(config))
    return Network(module, inputs, ["logits", *(f"present.{name}" for name in caches)])


def build(model: str, blocks: int | None, attention: str) -> Network:
    config = config_of(model, blocks)
    config._attn_implementation = attention
    if model == "whisper":
        encoder = transformers.models.whisper.modeling_whisper.WhisperEncoder(config)
        network = Network(Encoder(encoder), {"input_features": torch.randn(1, 80, 3000)})
    elif model == "vit":
        classifier = transformers.ViTForImageClassification(config)
        network = Network(Encoder(classifier), {"pixel_values": torch.randn(1, 3, 224, 224)})
    else:
        network = decoder(config, *((TOKENS, 1) if model.endswith("step") else (0, TOKENS)))
    # Exporters drop a bias of zeros and a scale of ones, which no trained model has.
    for parameter in network.module.float().eval().requires_grad_(False).parameters():
        if parameter.ndim == 1:
            parameter.normal_()
    return network


def times(workload: Any, **options: Any) -> list[float]:
    totals = ridgebench.run(workload, device=",".join(DEVICES), **options).totals
    return [each["time_s"] or math.inf for each in totals]


def config_times(model: str, blocks: int | None, folder: Path) -> list[float]:
    """Of the layers that do the export's work: a config describes a whole model and its reply."""
    path = folder / f"{model}-{blocks or 'all'}.json"
    config_of(model, blocks).to_json_file(path)
    return times(path, **CONFIG_OPTIONS[model])


def forms(model: str, blocks: int | None, folder: Path) -> Iterator[tuple[str, list[float]]]:
    for attention in ("eager", "sdpa"):
        network = build(model, blocks, attention)
        inputs = tuple(network.inputs.values())
        names = {"input_names": list(network.inputs), "output_names": network.outputs}
        for exporter, options in EXPORTERS.items():
            path = folder / f"{model}-{blocks or 'all'}-{exporter}-{attention}.onnx"
            if not path.exists():
                torch.onnx.export(network.module, inputs, path, verbose=False, **names, **options)
            yield f"{exporter}, {attention}", times(path)
        yield f"module, {attention}", times(network.module, example_inputs=inputs)
    yield "config", config_times(model, blocks, folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--blocks", type=int, help="fewer blocks than the models have")
    parser.add_argument("--models", default=",".join(MODELS))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    widest = 0.0
    print(f"{'model':16} {'form':20}", *(f"{device + ', us':>12}" for device in DEVICES))
    for model in args.models.split(","):
        rows = []
        for form, row in forms(model, args.blocks, args.folder):
            print(f"{model:16} {form:20}", *(f"{time * 1e6:12.1f}" for time in row), flush=True)
            rows.append(row)
        spreads = [max(column) / min(column) - 1 for column in zip(*rows, strict=True)]
        print(f"{model:16} {'spread':20}", *(f"{spread:12.1%}" for spread in spreads))
        widest = max(widest, *spreads)
    return int(widest > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
