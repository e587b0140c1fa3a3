"""The generated tables of docs/accuracy.md."""

import re
from collections.abc import Iterator, Mapping, Sequence

from refitting.chips import ChipFiles
from refitting.errors import Results, TableResult
from refitting.listing import Listing, chip_of, kind_of
from ridgebench import InputError
from ridgebench.accuracy.validation import errors_of
from ridgebench.base.command_line import command_line
from ridgebench.schema.accuracy import ComparedLayer, MeanError, RooflineErrors
from ridgebench.schema.device_spec import Group, pooled_kind


def markdown_table(titles: Sequence[str], rows: Sequence[Sequence[object]], texts: int) -> str:
    """The first `texts` columns are aligned left."""
    rule = ["---"] * texts + ["--:"] * (len(titles) - texts)
    lines = (f"| {' | '.join(map(str, row))} |".replace("  ", " ") for row in (titles, rule, *rows))
    return "\n".join(lines) + "\n"


def percent(share: float | None) -> str:
    """Rounded as the chip files have it first, so that both agree."""
    return "" if share is None else f"{float(f'{share:.3g}'):.1%}"


def _held_out(rows: Sequence[ComparedLayer]) -> float | None:
    return errors_of("", "", rows).held_out.error


def error_cells(
    fitted: MeanError, held_out: MeanError, baseline: RooflineErrors | None, target: float | None
) -> list[object]:
    error = held_out.error or 0
    roofline = baseline.held_out.error if baseline else None
    return [
        held_out.rows,
        percent(fitted.error),
        f"**{percent(error)}**" if target and 100 * error > target else percent(error),
        percent(roofline) + (" †" if roofline is not None and roofline < error else ""),
        f"{target:g}%" if target else "",
    ]


def _figures(rows: Sequence[ComparedLayer], target: float | None = None) -> list[object]:
    found = errors_of("", "", rows)
    return error_cells(found.fitted, found.held_out, found.roofline, target)


def _of_group(rows: Sequence[ComparedLayer], group: Group) -> list[ComparedLayer]:
    return [row for row in rows if (row.dtype, pooled_kind(row.kind)) == group]


def _error_rows(name: str, result: TableResult) -> Iterator[list[object]]:
    """One for each error that the chip's file has, after one for the table if that differs."""
    chip, table, rows = chip_of(name), result.table, result.own.rows
    groups = sorted({error.group for error in result.errors})
    whole = len(groups) == 1 and table.device_share is None
    if not whole:
        yield [chip, f"{kind_of(name)}, all rows", "", *_figures(rows, table.target), ""]
    for group in groups:
        dtype, kind = group
        if table.device_share is not None:
            yield [chip, f"{kind}, all rows", dtype, *_figures(_of_group(rows, group)), ""]
        own = _of_group(result.device_rows(result.own), group)
        left_out = ""
        if result.left_out is not None:
            error = _held_out(_of_group(result.device_rows(result.left_out), group))
            left_out = f"{percent(error)} ({result.relative or 'none'})"
        yield [chip, kind, dtype, *_figures(own, table.target if whole else None), left_out]


def error_table(results: Results) -> str:
    titles = ("chip", "kind", "dtype", "rows held out", "fitted", "held out", "roofline", "target")
    rows = [row for name, result in results.items() for row in _error_rows(name, result)]
    return markdown_table([*titles, "left out (tuned like)"], rows, 3)


def _families(chips: ChipFiles, listing: Listing) -> dict[str, list[str]]:
    """The chips with timings of each family."""
    timed = dict.fromkeys(map(chip_of, listing.tables))
    return {
        str(chips.specs[name].family): [s.name for s in chips.family_of(name) if s.name in timed]
        for name in timed
    }


def family_table(chips: ChipFiles, listing: Listing) -> str:
    rows = {
        (family, pooled_kind(each.kind)): (", ".join(each.chips), percent(each.error))
        for family, names in _families(chips, listing).items()
        for each in chips.specs[names[0]].resolve(chips.family_of(names[0])).family_errors
    }
    return markdown_table(
        ("family", "kind", "seen on", "error"), [(*k, *v) for k, v in rows.items()], 3
    )


def parameter_tables(chips: ChipFiles, listing: Listing) -> str:
    """One for each family. A cell is empty where the chip's own timings did not set the value."""
    tables = []
    for family, names in _families(chips, listing).items():
        kinds: dict[str, dict[str, None]] = {}
        for (chip, kind), keys in listing.fitted_keys().items():
            for key in keys if chip in names else ():
                kinds.setdefault(key, {})[kind] = None
        values = [
            {p.key: f"{p.value:g}" for p in chips.specs[name].parameters if p.basis == "fitted"}
            for name in names
        ]
        rows = [
            (f"`{key}`", ", ".join(own), *(each.get(key, "") for each in values))
            for key, own in kinds.items()
        ]
        tables.append(markdown_table((f"`{family}`", "fitted to", *names), rows, 2))
    return "\n".join(tables)


def source_table(listing: Listing) -> str:
    """The tables that share a source and options are one row."""
    rows: dict[tuple[str, str], list[str]] = {}
    for name, table in listing.tables.items():
        options = {key: getattr(table, key) for key in ("cache", "harness", "harness_terms")}
        words = command_line("", [], options).partition("--")
        key = (listing.sources[table.source], f"`--{words[2]}`")
        file = f"`{table.path(name).stem}`" + (f" ({table.dtype})" if table.dtype else "")
        if file not in rows.setdefault(key, []):
            rows[key].append(file)
    cells = [(", ".join(files), *key) for key, files in rows.items()]
    return markdown_table(("tables", "source", "options of `validate`"), cells, 3)


def tables_without_timings(chips: ChipFiles, listing: Listing) -> dict[str, str]:
    """Those that the chip files and the list alone give."""
    return {
        "families": family_table(chips, listing),
        "parameters": parameter_tables(chips, listing),
        "sources": source_table(listing),
    }


def with_tables(page: str, tables: Mapping[str, str]) -> str:
    for name, table in tables.items():
        start, end = f"<!-- scripts/refit: {name} -->\n", "<!-- end -->"
        found = re.search(f"{re.escape(start)}(.*?){end}", page, re.DOTALL)
        if found is None:
            raise InputError(f"the page lacks the lines {start.strip()} and {end}")
        page = f"{page[: found.start(1)]}\n{table}\n{page[found.end(1) :]}"
    return page
