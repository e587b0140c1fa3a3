"""Fetches or exports one of the real models that the group `network` times.

It runs in the peers' environment: python -m peers.models NAME FOLDER. The exports have random
weights, which take as long as trained ones.
"""

import importlib
import shutil
import sys
import tempfile
from pathlib import Path

TOKENS = 128
OPSET = 23
MINILM = "Xenova/all-MiniLM-L6-v2"
FETCHED = {"minilm-f32": "onnx/model.onnx", "minilm-int8": "onnx/model_quantized.onnx"}
EXPORTED: dict[str, tuple[str, dict[str, object]]] = {
    "resnet-50": ("ResNetForImageClassification", {"num_labels": 1000}),
    "vit-b16": ("ViTForImageClassification", {"num_labels": 1000}),
    "gpt2": ("GPT2LMHeadModel", {"use_cache": False}),
}
"""A class of the transformers library, whose default configuration is that model's."""


def export(name: str, path: Path) -> None:
    torch = importlib.import_module("torch")
    kind, settings = EXPORTED[name]
    build = getattr(importlib.import_module("transformers"), kind)
    model = build(build.config_class(**settings)).eval()
    for parameter in model.parameters():  # The exporter would drop biases that are all zeros.
        parameter.data += torch.randn_like(parameter) / 100
    text = model.main_input_name == "input_ids"
    example = torch.randint(1000, (1, TOKENS)) if text else torch.rand(1, 3, 224, 224)
    torch.onnx.export(model, (example,), path, opset_version=OPSET, external_data=False)


def make(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, f"{name}.onnx")
        if name in FETCHED:
            hub = importlib.import_module("huggingface_hub")
            shutil.copyfile(hub.hf_hub_download(MINILM, FETCHED[name]), draft)
        else:
            export(name, draft)
        draft.rename(folder / draft.name)


if __name__ == "__main__":
    make(sys.argv[1], Path(sys.argv[2]))
