"""Which of a model's products a checkpoint has quantised."""

import re
from itertools import combinations

from msgspec import Struct
from msgspec.structs import astuple

from ridgebench.base.arguments import Json, matcher
from ridgebench.base.limits import MODULE_PATTERNS, SCHEMES
from ridgebench.readers.huggingface.config import Reading
from ridgebench.readers.huggingface.schemes import cache_format, schemes_of
from ridgebench.schema.codec import decode

# Where checkpoints with a vision encoder keep their language model.
_NESTED_PREFIXES = ("language_model.model.", "model.language_model.")


class _Exceptions(Struct):
    modules_to_not_convert: list[str] | None = None
    exclude_modules: list[str] | None = None
    ignore: list[str] | None = None
    ignored_layers: list[str] | None = None


class _Modules:
    """A set of modules, given by names that may have `*`, or by `re:` and a regular expression.

    A name covers the modules whose paths have it as whole parts: `mlp.gate` is not `mlp.gate_proj`.
    """

    def __init__(self, patterns: list[str]) -> None:
        self._names: set[str] = set()
        expressions = []
        for pattern in patterns:
            if pattern.startswith("re:"):
                expressions.append(f"^(?:{pattern[3:]})")
            elif "*" in pattern:
                parts = map(re.escape, re.split(r"\*+", pattern))
                expressions.append(rf"(?<![^.]){'.*'.join(parts)}(?![^.])")
            else:
                self._names.add(pattern.strip("."))
        expression = "|".join(expressions)
        MODULE_PATTERNS.check(len(expression))
        self._matches = matcher(expression, "the list of modules") if expression else None

    def has(self, paths: list[str]) -> bool:
        """`paths` are the names that one module may have."""
        for parts in (path.split(".") for path in paths if self._names):
            spans = combinations(range(len(parts) + 1), 2)
            if any(".".join(parts[start:end]) in self._names for start, end in spans):
                return True
        return self._matches is not None and self._matches(*paths)


def quantise(reading: Reading, settings: Json, nested: bool) -> None:
    """Marks the model's blocks. The embedding, the head and routers stay in 16 bits."""
    model = reading.model
    schemes = schemes_of(settings)
    SCHEMES.check(len(schemes))
    model.quantisations = [scheme.stored for scheme in schemes]
    model.cache_format = cache_format(settings)
    targets = [None if each.targets is None else _Modules(each.targets) for each in schemes]
    lists = astuple(decode(settings, _Exceptions))
    excepted = _Modules([pattern for patterns in lists for pattern in patterns or ()])
    # gpt-oss, the one family with sinks, has only its experts in MXFP4.
    experts_only = model.sinks and settings.get("quant_method") == "mxfp4"

    def scheme_of(path: str) -> int | None:
        paths = [path, *(each + path.removeprefix("model.") for each in _NESTED_PREFIXES if nested)]
        if excepted.has(paths):
            return None
        return next((i for i, own in enumerate(targets) if own is None or own.has(paths)), None)

    stacks = (model.encoder, reading.encoder_names), (model.decoder, reading.decoder_names)
    for stack, names in stacks:
        if stack is None or names is None:
            continue
        for number, block in enumerate(stack.blocks):
            for product, module in names.products.items():
                scheme = scheme_of(f"{names.blocks}.{number}.{module}")
                if scheme is not None and (product == "experts" or not experts_only):
                    block.quantised[product] = scheme
