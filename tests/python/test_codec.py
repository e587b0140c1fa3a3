"""A document that does not fit its type is refused in plain words, with the place of the fault."""

from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta, Struct, field

import ridgebench
from ridgebench.schema.codec import decode


class Part(Struct, forbid_unknown_fields=True):
    size: Annotated[float, Meta(gt=0)] = 1
    pass_: Literal["forward", "training"] | None = field(default=None, name="pass")
    names: str | list[str] = ""


class Whole(Struct):
    parts: list[Part]
    by_name: dict[str, Part] = {}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "the file must be an object, not []"),
        ({}, "the file has no 'parts'"),
        ({"parts": [{}, {"size": "big"}]}, "parts[1].size must be a number, not 'big'"),
        ({"parts": [{"size": 0}]}, "parts[0].size must be above 0, not 0"),
        ({"parts": [{"names": None}]}, "parts[0].names must be text or a list, not null"),
        ({"parts": [{"names": ["a", 1]}]}, "parts[0].names[1] must be text, not 1"),
        ({"parts": [{"pass": "trainig"}]}, "parts[0].pass: unknown value 'trainig'. Did you mean"),
        ({"parts": [{"sise": 1}]}, "parts[0]: unknown key 'sise'. Did you mean 'size'"),
        ({"parts": [], "by_name": {"a": {}, "b.c": {"size": []}}}, "by_name.b.c.size must be a"),
    ],
)
def test_a_fault_is_named(document, message):
    with pytest.raises(ridgebench.InputError) as caught:
        decode(document, Whole, "a.json")
    assert str(caught.value).startswith(f"a.json: {message}")


# Some look like the parts of msgspec's own messages.
WORDS = st.sampled_from(["parts", "by_name", "size", "pass", "names", "", "x` - at `$.size", "[0]"])
VALUES = st.recursive(
    st.none() | st.integers(-1, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
)


@given(st.dictionaries(WORDS, VALUES, max_size=2), st.booleans())
def test_any_part_is_decoded_or_refused(part, alone):
    document, kind = (part, Part) if alone else ({"parts": [], "by_name": {"": part}}, Whole)
    try:
        assert isinstance(decode(document, kind), kind)
    except ridgebench.InputError as error:
        assert "Expected `" not in str(error)


def test_a_key_that_looks_like_a_path_is_only_a_key():
    with pytest.raises(ridgebench.InputError, match=r"^unknown key 'x` - at `\$.size'"):
        decode({"x` - at `$.size": 1}, Part)
