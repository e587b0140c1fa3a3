"""The `reproduce` verb."""

from collections.abc import Mapping
from dataclasses import replace

from ridgebench import _core
from ridgebench._core import InputError
from ridgebench.base.arguments import Json, Progress, Source, Sources, matcher
from ridgebench.base.checked import checked
from ridgebench.base.command_line import command_line
from ridgebench.engine.context import current_context
from ridgebench.engine.devices import device_texts, recipe_of
from ridgebench.reports.studies import files
from ridgebench.studies import assumptions
from ridgebench.studies.baseline import unmoved
from ridgebench.studies.chip import CannotRunError
from ridgebench.studies.lab import Lab
from ridgebench.studies.papers import PAPERS, jouppi
from ridgebench.studies.sheet import Paper, Section, Sheet, published


def _chosen(name: str | None, pattern: str | None) -> list[Paper]:
    """The papers, each with those of its sections that match."""
    if name not in (None, "all", *PAPERS):
        raise InputError(_core.unknown_name("paper", str(name), list(PAPERS)))
    papers = [paper for paper in PAPERS.values() if name in (None, "all", paper.name)]
    matches = matcher(pattern)
    chosen = []
    for paper in papers:
        words = published(paper.name)["sections"]
        if own := [s for s in paper.sections if matches(s.__name__, words[s.__name__]["title"])]:
            chosen.append(replace(paper, sections=tuple(own)))
    if not chosen:
        known = dict.fromkeys(section.__name__ for paper in papers for section in paper.sections)
        raise InputError(f"the filter '{pattern}' matches no section; they are {', '.join(known)}")
    return chosen


def _swaps(device: Sources | None, roles: list[str]) -> dict[str, str]:
    """A device file on its own takes the place of its base."""
    swaps, rest = assumptions.split_swaps(device, roles)
    for text in rest:
        recipe = recipe_of(text)
        if recipe.base not in roles or recipe.base in swaps:
            raise InputError(
                f"--device {text}: say which chip it replaces, as in {roles[0]}={text}; "
                f"the chips are {', '.join(roles)}"
            )
        swaps[recipe.base] = text
    return {role: text for role, text in swaps.items() if role != text}


def _filled(sheet: Sheet, section: Section, lab: Lab, step: tuple[int, int]) -> Sheet:
    lab.begin(*step, f"{sheet.paper}: {sheet.title}")
    try:
        section(lab, sheet)
    except CannotRunError as reason:
        sheet.skipped = str(reason)
    return sheet


def _sheets(paper: Paper, lab: Lab, plain: Lab | None) -> list[Sheet]:
    sheets = []
    for number, section in enumerate(paper.sections):
        key, step = section.__name__, (number, len(paper.sections))
        before = _filled(Sheet(paper.name, key), section, plain, step) if plain else None
        sheets.append(_filled(Sheet(paper.name, key, before), section, lab, step))
    return sheets


def _summary(paper: Paper, sheets: list[Sheet], lab: Lab) -> Json:
    data = published(paper.name)
    return {
        "name": paper.name,
        "title": data["title"],
        "citation": data["citation"],
        "chips": [
            {"role": role, "swapped": lab[role].name != role}
            | {key: lab[role].info[key] for key in ("name", "provenance", "available")}
            | {"dtype": lab[role].info["native_dtype"]}
            for role in paper.chips
        ],
        "sections": [sheet.summary() for sheet in sheets],
    }


@checked
def reproduce(
    paper: str | None = None,
    *,
    device: Sources | None = None,
    assume: Mapping[str, float] | None = None,
    batch: int | None = None,
    tdp: Mapping[str, float] | None = None,
    filter: str | None = None,
    out: Source | None = None,
    figures: str | None = None,
    progress: Progress | None = None,
) -> Json:
    """Set a paper's published figures beside ours, if you like under other assumptions.

    Args:
        paper: "jouppi2017", "paradnn2019", "volta2017", "davinci2021" or "sewas". By default, all.
        device: Chips to swap, as in "k80=v100". A device file on its own replaces its base.
        assume: Other figures for a chip, as in {"tpu-v1.memory_bandwidth_gb_s": 180}.
        batch: The batch of jouppi2017's six networks. "k80.batch" in `assume` sets one chip's.
        tdp: Watts by device, in place of its power model.
        filter: A regular expression. Only sections whose id or title matches are run.
        out: A folder, which gets PAPER.json, PAPER.csv and PAPER.html for each paper.
        figures: "png", "svg" or "pdf". `out` then also gets each figure as a file.
        progress: Called with the steps done, all steps, and what comes next.

    Returns:
        What `--json` prints. `rows` has a `published` figure and `ours` in each row, and `findings`
        a verdict on each of the paper's statements. `assumptions` lists the changes, and `baseline`
        is a figure without them.

    Raises:
        InputError: An argument or a device file is at fault, or `out` cannot be written.

    Example:
        >>> found = ridgebench.reproduce("jouppi2017", filter="speed", device="k80=v100")
        >>> found["findings"][0]["verdict"]
        'depends'
    """
    papers = _chosen(paper, filter)
    roles = list(dict.fromkeys(role for each in papers for role in each.chips))
    swaps = _swaps(device, roles)
    assumed = assumptions.stated(roles, swaps, [], assume=assume, tdp=tdp, batch=batch)
    if assumed.sets_batch and all(each.name != jouppi.PAPER.name for each in papers):
        raise InputError(f"only {jouppi.PAPER.name} takes a batch; the others' are fixed")
    lab = Lab(assumed, progress)
    outputs = files.Outputs.prepared(out, [each.name for each in papers], figures)

    plain = lab.baseline()
    sheets = {each.name: _sheets(each, lab, plain) for each in papers}
    every = [sheet for own in sheets.values() for sheet in own]
    rows = [row for sheet in every for row in sheet.rows]
    findings = [finding for sheet in every for finding in sheet.findings]
    devices, idle = lab.devices(), list(lab.idle())
    options = {"device": device and device_texts(device), "assume": assume, "batch": batch}
    options |= {"tdp": tdp, "filter": filter}
    command = command_line("reproduce", [paper] if paper else [], options)
    document = {
        "format": 1,
        "context": current_context() | {"command": command},
        "assumptions": list(lab.assumptions()),
        "devices": devices,
        "papers": [_summary(each, sheets[each.name], lab) for each in papers],
        "rows": rows,
        "findings": findings,
        "warnings": [
            *lab.warnings,
            *(f"{s.paper}: '{s.title}' is incomplete: {s.skipped}" for s in every if s.skipped),
            *idle,
            *(unmoved(rows, findings) if plain else []),
        ],
    }
    if outputs:
        outputs.save_papers(document)
    return document
