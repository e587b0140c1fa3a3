"""torch_attention.py DEVICE LAYER...: prints each layer and PyTorch's seconds for it, in f16.

It is a process of its own, since the host may lack PyTorch and a GPU may admit only one process.
"""

import importlib
import re
import sys


def main(device: str, *layers: str) -> None:
    torch = importlib.import_module("torch")
    benchmark = importlib.import_module("torch.utils.benchmark")
    for layer in layers:
        keys = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", layer)}
        names = {"attend": torch.nn.functional.scaled_dot_product_attention}
        for name, rows in (("q", keys["q"]), ("k", keys["kv"]), ("v", keys["kv"])):
            shape = (keys["batch"], keys["heads"], rows, keys["dim"])
            names[name] = torch.randn(shape, dtype=torch.float16, device=device)
        call = f"attend(q, k, v, is_causal={keys['causal'] == 1})"
        if device.startswith("cuda:"):
            torch.cuda.set_device(device)  # The timer waits for the current GPU.
        print(layer, benchmark.Timer(call, globals=names).blocked_autorange().median, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
