"""Fused attention against PyTorch's, against the FMA roof, and with and without a mask."""

from collections.abc import Iterator
from typing import Any

from peers.frame import Row, Session, compared, mean_row, note
from peers.worker import Launch

PREFILL = (
    "heads=12,q=128,kv=128,dim=32",  # MiniLM
    "heads=12,q=197,kv=197,dim=64",  # ViT-B/16
    "batch=4,heads=12,q=512,kv=512,dim=64",  # BERT
    "heads=12,q=640,kv=640,dim=64,causal=1",  # GPT-2
    "heads=32,q=512,kv=512,dim=64,kv_heads=8,causal=1",  # Llama 3.2 1B
    "heads=8,q=2048,kv=2048,dim=128,kv_heads=2,causal=1",  # A quarter of Llama 3 8B
)
DECODE = (
    "heads=12,q=1,kv=1024,dim=64",
    "batch=8,heads=12,q=1,kv=1024,dim=64",
    "heads=32,q=1,kv=512,dim=64,kv_heads=8",
    "heads=32,q=1,kv=4096,dim=128,kv_heads=8",
    "heads=8,q=1,kv=8192,dim=256,kv_heads=1",  # Gemma 2B
)
TOKENS_640 = "attention:heads=12,q=640,kv=640,dim=64"


def sdpa(torch: Any, shape: str) -> Launch:
    torch.set_flush_denormal(True)
    keys = {key: int(value) for key, value in (pair.split("=") for pair in shape.split(","))}
    batch, heads = keys.get("batch", 1), keys["heads"]
    q = torch.randn(batch, heads, keys["q"], keys["dim"])
    k, v = torch.randn(2, batch, keys.get("kv_heads", heads), keys["kv"], keys["dim"])
    options = {"is_causal": "causal" in keys, "enable_gqa": "kv_heads" in keys}
    attend = torch.nn.functional.scaled_dot_product_attention
    launch: Launch = torch.inference_mode()(lambda: attend(q, k, v, **options))
    return launch


def against_pytorch(session: Session, what: str, shapes: tuple[str, ...]) -> Row:
    ratios = []
    for shape in shapes:
        duel = session.duel(
            session.ours(f"attention:{shape}", impl="openmp"),
            session.peer("torch", sdpa, shape=shape),
        )
        note(f"  {duel.ratio:.2f}  {1e3 * min(duel.ours):.3f} ms  {shape}")
        ratios.append(duel.ratio)
    return mean_row(what, "PyTorch", ratios, 1.2)


def rows(session: Session) -> Iterator[Row]:
    records = [session.record(TOKENS_640, impl="openmp") for _ in range(session.rounds)]
    best = min(records, key=lambda record: record["time_s"])
    remark = f"{best['ops_per_s'] / 1e9:.1f} Gop/s"
    yield compared("Attention, 640 tokens", "the FMA roof", best["peak_fraction"], 0.6, remark)

    duel = session.duel(
        session.ours(f"{TOKENS_640},causal=1", impl="openmp"),
        session.ours(TOKENS_640, impl="openmp"),
    )
    remark = f"{1 / duel.ratio:.2f} of the time"
    yield compared("the same, causal", "no mask", duel.ratio, 1.34, remark)
    yield against_pytorch(session, "Attention, prefill", PREFILL)
    yield against_pytorch(session, "Attention, decode", DECODE)
