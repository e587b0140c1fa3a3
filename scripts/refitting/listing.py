"""scripts/refit.toml: the tables of timings, and the parameters that are fitted to them."""

import tomllib
from pathlib import Path

from msgspec import Struct

from ridgebench import InputError
from ridgebench.accuracy.cases import RowChoice, read_cases
from ridgebench.accuracy.fitting import MOST_PARAMETERS
from ridgebench.accuracy.overhead import OverheadChoice
from ridgebench.accuracy.validation import Experiment
from ridgebench.schema.codec import decode
from ridgebench.schema.context import Context
from ridgebench.schema.devices import Device


def chip_of(table: str) -> str:
    return table.partition(".")[0]


def kind_of(table: str) -> str:
    """`gemm` for `h100.gemm-fp8`."""
    return table.partition(".")[2].partition("-")[0]


class Table(Struct, forbid_unknown_fields=True, kw_only=True):
    """The list's first lines explain the keys."""

    source: str
    file: str | None = None
    cache: str = "warm"
    dtype: str | None = None
    filter: str | None = None
    harness: bool = False
    harness_terms: str | None = None
    target: float | None = None
    device_share: float | None = None
    left_out: bool = True

    def path(self, name: str) -> Path:
        return Path(self.file or f"operators/{name}.csv")

    def experiment(self, name: str, folder: Path, device: Device) -> Experiment:
        path = folder / self.path(name)
        cases, warnings = read_cases(
            path, device, RowChoice(self.cache, self.dtype, self.filter, None)
        )
        overhead = OverheadChoice.of(self.harness, self.harness_terms)
        return Experiment(path, cases, overhead, Context(), warnings)


class Fit(Struct, forbid_unknown_fields=True, kw_only=True):
    tables: list[str]
    parameters: list[str]
    rows: int | None = None
    evaluations: int = 200

    @property
    def keys(self) -> list[str]:
        return [parameter.partition("=")[0] for parameter in self.parameters]

    @property
    def chips(self) -> list[str]:
        return list(dict.fromkeys(map(chip_of, self.tables)))


class Listing(Struct, forbid_unknown_fields=True):
    sources: dict[str, str]
    tables: dict[str, Table]
    fit: list[Fit]

    def tables_of(self, chip: str) -> list[str]:
        return [name for name in self.tables if chip_of(name) == chip]

    def fitted_keys(self) -> dict[tuple[str, str], list[str]]:
        """By chip and kind. Products in fp8 and fp4 have kernels of their own, and count apart."""
        keys: dict[tuple[str, str], list[str]] = {}
        for fit in self.fit:
            for table in fit.tables:
                kind = table.partition(".")[2].removesuffix("-int8")
                own = keys.setdefault((chip_of(table), kind), [])
                own += [key for key in fit.keys if key not in own]
        return keys


def read_listing(path: Path) -> Listing:
    """Raises InputError if a chip has too many fitted parameters for one kind of layer."""
    listing = decode(tomllib.loads(path.read_text()), Listing, path)
    for name, table in listing.tables.items():
        if table.source not in listing.sources:
            raise InputError(f"{path}: the source of {name}, '{table.source}', is not in [sources]")
    for name in (name for fit in listing.fit for name in fit.tables):
        if name not in listing.tables:
            raise InputError(f"{path}: a fit names '{name}', which is not in [tables]")
    for (chip, kind), keys in listing.fitted_keys().items():
        if len(keys) > MOST_PARAMETERS:
            raise InputError(
                f"{path}: at most {MOST_PARAMETERS} parameters are fitted for one chip and kind, "
                f"but {chip} has {len(keys)} for {kind}: {', '.join(keys)}"
            )
    return listing
