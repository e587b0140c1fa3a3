"""The MACs are half of what torch's FlopCounterMode gives for the transformers library's models
with eager attention, less the products that a causal mask hides. The parameters are those
models'."""

import pytest

import ridgebench

BLOCK = 13 * 768  # Biases and norms in a block of ViT-B or GPT-2.


def hidden(blocks, tokens, width):
    """Two products for each key that comes after its query."""
    return blocks * 2 * width * sum(range(tokens))


@pytest.mark.parametrize(
    ("name", "macs", "parameters", "others"),
    [
        # Besides: the last norm, the patches' bias, the class token, positions, the head's bias.
        ("vit-b16", 17_563_828_224, 86_567_656, 12 * BLOCK + (2 + 1 + 1 + 197) * 768 + 1000),
        ("gpt2", 16_114_089_984 - hidden(12, 128, 768), 124_439_808, 12 * BLOCK + 2 * 768),
        ("llama-prefill", 515_658_743_808 - hidden(16, 512, 2048), 1_235_814_400, 33 * 2048),
        ("llama-decode", 1_269_366_784, 1_235_814_400, 33 * 2048),
    ],
)
def test_counts_equal_pytorchs(name, macs, parameters, others):
    found = ridgebench.describe(name)
    assert found["macs"] == macs
    assert found["weights"] + found["embedding_weights"] == parameters - others
    assert ridgebench.describe(name, batch=3)["macs"] == 3 * macs


def test_no_edge_carries_more_than_its_reader_takes():
    found = ridgebench.describe("transformer", "bert-base", batch=2)
    for network in found["workloads"]:
        layers = [layer for layer in found["layers"] if layer["workload"] == network["name"]]
        assert network["edges"]
        for edge in network["edges"]:
            assert edge["elements"] <= layers[edge["to"]]["inputs"], layers[edge["to"]]
