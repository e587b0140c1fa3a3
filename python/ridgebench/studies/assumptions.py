"""What a user changes in a study: its chips, their figures and watts, and the batch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Sources, checked_watts, positive
from ridgebench.engine.devices import device_texts, recipe_of

BATCH = "batch"
"""The key that a chip takes beside those of its figures."""


@dataclass(frozen=True)
class Assumptions:
    swaps: dict[str, str] = field(default_factory=dict)
    """The name or file that takes each built-in chip's place."""
    figures: dict[str, dict[str, float]] = field(default_factory=dict)
    """By the name of the device that runs."""
    watts: dict[str, float] = field(default_factory=dict)
    batch: int | None = None

    @property
    def sets_batch(self) -> bool:
        return bool(self.batch) or any(BATCH in each for each in self.figures.values())


def split_swaps(device: Sources | None, roles: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Those that read CHIP=OTHER, and the rest."""
    swaps: dict[str, str] = {}
    rest = []
    for text in [] if device is None else device_texts(device):
        role, equals, other = (part.strip() for part in text.partition("="))
        if not equals or "/" in role:
            rest.append(text)
        elif role.rpartition(".")[0] in roles:
            raise InputError(f"--device swaps whole chips; for a figure, write --assume {text}")
        elif role not in roles:
            raise InputError(
                f"--device {text}: the study's own chip comes first; "
                + unknown_name("chip to swap", role, roles)
            )
        elif not other:
            raise InputError(f"--device {text}: name a device or a file after the '='")
        elif swaps.setdefault(role, other) != other:
            raise InputError(f"--device: {role} is swapped twice")
    return swaps, rest


def _figures(assume: Mapping[str, float], names: Mapping[str, str]) -> dict[str, dict[str, float]]:
    figures: dict[str, dict[str, float]] = {}
    for text, value in assume.items():
        chip, _, key = text.rpartition(".")
        if not chip:
            raise InputError(
                f"--assume {text}: name the chip too, as in {next(iter(names))}.{key}={value:g}"
            )
        if chip not in names:
            raise InputError(f"--assume {text}: " + unknown_name("chip", chip, list(names)))
        if not 0 < value < math.inf:
            raise InputError(f"--assume {text} takes a positive number, not {value:g}")
        if key == BATCH and (value % 1 or value >= 2**31):
            raise InputError(f"--assume {text} takes a whole number below 2^31, not {value:g}")
        if figures.setdefault(names[chip], {}).setdefault(key, value) != value:
            raise InputError(f"--assume: {names[chip]}.{key} is given twice")
    return figures


def stated(
    roles: Sequence[str],
    swaps: dict[str, str],
    others: Sequence[str],
    *,
    assume: Mapping[str, float] | None,
    tdp: Mapping[str, float] | None,
    batch: int | None,
) -> Assumptions:
    """`others` are the names of the user's further devices. A swapped chip answers to the name of
    the one that it replaces too."""
    names = {role: recipe_of(swaps.get(role, role)).name for role in roles}
    names |= {
        name: name for name in (*names.values(), *others) if name not in swaps or name in others
    }
    watts = {names[chip]: each for chip, each in checked_watts(tdp, list(names)).items()}
    return Assumptions(swaps, _figures(assume or {}, names), watts, positive("the batch", batch))
