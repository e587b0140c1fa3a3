"""scripts/refit-networks.toml: the groups of whole networks, and what is fitted to them."""

import itertools
import tomllib
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from ridgebench import InputError
from ridgebench.schema.codec import decode
from ridgebench.schema.network_accuracy import MeasuredNetwork

Address = tuple[str, ...]
"""Where a value is kept: a chip and a key; or a runtime, a section, a table and a key."""

TABLES = ("costs", "set", "scale")


def is_of_chip(address: Address) -> bool:
    return len(address) == 2


def owner_of(address: Address) -> str:
    """The chip or the family that the value is for."""
    return address[0] if is_of_chip(address) else address[1]


class Group(Struct, forbid_unknown_fields=True, kw_only=True):
    """The list's first lines explain the keys."""

    title: str
    source: str
    chips: list[str]
    runtime: str | None = None
    kinds: list[str] = []
    dtypes: list[str] = []
    watts: bool = False
    target: float

    def has(self, row: MeasuredNetwork) -> bool:
        return (
            self.runtime in (None, row.runtime)
            and (not self.kinds or row.kind in self.kinds)
            and (not self.dtypes or row.dtype in self.dtypes)
            and self.watts == (row.quantity == "power_w")
        )


@dataclass(frozen=True)
class FitParameter:
    name: str
    addresses: list[Address]
    """They all get one value."""
    bounds: str
    """LEAST:MOST, or empty for a chip's own."""

    @staticmethod
    def parse(text: str) -> "FitParameter":
        name, _, bounds = text.partition("=")
        addresses = list(itertools.product(*(part.split("+") for part in name.split("."))))
        if not all(is_of_chip(a) or (len(a) == 4 and a[2] in TABLES and bounds) for a in addresses):
            raise InputError(
                f"the parameter '{text}' is neither CHIP.KEY[=LEAST:MOST] nor "
                f"RUNTIME.SECTION.{'|'.join(TABLES)}.KEY=LEAST:MOST"
            )
        return FitParameter(name, addresses, bounds)


class NetworkFit(Struct, forbid_unknown_fields=True, kw_only=True):
    groups: list[str]
    chips: list[str] = []
    parameters: list[str]
    rows: int = 24
    evaluations: int = 100

    @property
    def parsed(self) -> list[FitParameter]:
        return [FitParameter.parse(text) for text in self.parameters]


class NetworkListing(Struct, forbid_unknown_fields=True):
    groups: dict[str, Group] = {}
    fit: list[NetworkFit] = []

    def parts_of(self, fit: NetworkFit) -> list[tuple[Group, str]]:
        """Each group and chip whose rows it is fitted to."""
        groups = [self.groups[name] for name in fit.groups]
        return [(g, chip) for g in groups for chip in g.chips if chip in (fit.chips or g.chips)]

    def fitted_addresses(self) -> list[Address]:
        found = (a for fit in self.fit for parameter in fit.parsed for a in parameter.addresses)
        return list(dict.fromkeys(found))


def read_network_listing(path: Path) -> NetworkListing:
    """It is empty if the checkout has no such file."""
    if not path.exists():
        return NetworkListing()
    listing = decode(tomllib.loads(path.read_text()), NetworkListing, path)
    for fit in listing.fit:
        if unknown := [name for name in fit.groups if name not in listing.groups]:
            raise InputError(f"{path}: a fit names '{unknown[0]}', which is not in [groups]")
        chips = {chip for _, chip in listing.parts_of(fit)}
        if not chips or not fit.parsed or not chips.issuperset(fit.chips):
            raise InputError(f"{path}: the fit to {fit.groups} lacks parameters, or a chip's rows")
    return listing
