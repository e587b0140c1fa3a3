"""The catalog's layers against PyTorch, channels-last and in inference mode."""

from collections.abc import Iterator
from typing import Any

from peers.frame import Missing, Row, Session, compared, mean_row, note
from peers.worker import Launch


def axes(text: str) -> list[int]:
    sizes = [int(size) for size in text.split("x")]
    return sizes * 2 if len(sizes) == 1 else sizes


def kernel(torch: Any, kind: str, keys: dict[str, str]) -> Launch:
    def number(key: str) -> int:
        return int(keys.get(key, 1))

    if kind == "lstm":
        lstm = torch.nn.LSTM(number("input"), number("hidden")).eval()
        steps = torch.rand(number("steps"), number("batch"), number("input"))
        return lambda: lstm(steps)

    if kind == "gemm":
        x = torch.rand(number("m"), number("k"))
        module = torch.nn.Linear(number("k"), number("n"), bias="bias" in keys)
    else:
        x = torch.rand(number("batch"), number("in"), *axes(keys["size"]))
        x = x.contiguous(memory_format=torch.channels_last)
        module = torch.nn.Conv2d(
            number("in"),
            number("out"),
            axes(keys["kernel"]),
            axes(keys.get("stride", "1")),
            axes(keys.get("pad", "0")),
            bias="bias" in keys,
        ).to(memory_format=torch.channels_last)
    activations = {"relu": torch.relu_, "tanh": torch.tanh_, "gelu": torch.ops.aten.gelu_}
    activate = activations[keys["act"]] if "act" in keys else lambda y: y
    forward = module.eval().forward
    return lambda: activate(forward(x))


def pytorch(torch: Any, layer: str) -> Launch:
    torch.set_flush_denormal(True)
    kind, _, text = layer.partition(":")
    launch: Launch = torch.inference_mode()(
        kernel(torch, kind, dict(pair.split("=") for pair in text.split(",")))
    )
    return launch


def against_pytorch(session: Session, what: str, workload: str, kind: str) -> Row:
    """The geometric mean over the distinct shapes."""
    import ridgebench

    layers = ridgebench.describe(workload)["layers"]
    ratios = []
    for layer, ops in {e["layer"]: e["ops"] for e in layers if e["kind"] == kind}.items():
        duel = session.duel(session.ours(layer), session.peer("torch", pytorch, layer=layer))
        remark = duel.rates(ops, "op/s")
        note(f"  {duel.ratio:.2f}  {remark}  {layer}")
        ratios.append(duel.ratio)
    if len(ratios) == 1:
        return compared(what, "PyTorch", ratios[0], None, remark)
    return mean_row(what, "PyTorch", ratios, None)


def share_of_the_roof(session: Session) -> Row:
    import ridgebench

    results = ridgebench.run(
        "resnet50", device="cpu", filter="^conv:", threads=session.threads, seconds=0.04
    )
    rate, share = results.totals[0]["ops_per_s"], results.totals[0]["peak_fraction"]
    if rate is None or share is None:
        raise Missing(f"resnet50: {results.records[0]['reason']}")
    remark = f"{rate / 1e9:.1f} Gop/s, with cold weights"
    return compared("ResNet-50 convolutions", "the FMA roof", share, None, remark)


def rows(session: Session) -> Iterator[Row]:
    yield against_pytorch(session, "ResNet-50 convolutions", "resnet50", "conv")
    yield against_pytorch(session, "BERT matrix layers", "bert-base", "gemm")
    yield against_pytorch(session, "LSTM 1024", "lstm-1024", "lstm")
    yield share_of_the_roof(session)
