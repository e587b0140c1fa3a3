"""The `reproduce` command: runs the chosen sections of the papers."""

from dataclasses import replace

from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Progress, matcher
from ridgebench.engine.devices import spec_of
from ridgebench.schema.context import Context
from ridgebench.schema.papers import PaperChip, PapersStudy, PaperSummary
from ridgebench.studies.assumptions import StudyOptions, assumptions_of, split_swaps
from ridgebench.studies.baseline import no_effect_warnings
from ridgebench.studies.device_set import DeviceSet
from ridgebench.studies.papers import davinci, jouppi, paradnn, sewas, volta
from ridgebench.studies.section import ComparisonSection, Paper
from ridgebench.studies.workload_run import CannotRunError

PAPERS = {each.PAPER.name: each.PAPER for each in (jouppi, paradnn, volta, davinci, sewas)}


def _chosen(name: str | None, pattern: str | None) -> list[Paper]:
    """The papers, each with only the sections that match the filter."""
    if name not in (None, "all", *PAPERS):
        raise InputError(unknown_name("paper", str(name), list(PAPERS)))
    papers = [paper for paper in PAPERS.values() if name in (None, "all", paper.name)]
    matches = matcher(pattern)
    chosen = []
    for paper in papers:
        texts = paper.file.sections
        if own := [e for e in paper.experiments if matches(e.__name__, texts[e.__name__].title)]:
            chosen.append(replace(paper, experiments=tuple(own)))
    if not chosen:
        known = dict.fromkeys(each.__name__ for paper in papers for each in paper.experiments)
        raise InputError(f"the filter '{pattern}' matches no section; they are {', '.join(known)}")
    return chosen


def _swaps(devices: list[str], roles: list[str]) -> dict[str, str]:
    """A device file without CHIP= takes the role of its base."""
    swaps, rest = split_swaps(devices, roles)
    for text in rest:
        base = spec_of(text).base
        if base not in roles or base in swaps:
            raise InputError(
                f"--device {text}: say which chip it replaces, as in {roles[0]}={text}; "
                f"the chips are {', '.join(roles)}"
            )
        swaps[base] = text
    return {role: text for role, text in swaps.items() if role != text}


def _run_section(
    paper: Paper, number: int, chips: DeviceSet, baseline: ComparisonSection | None = None
) -> ComparisonSection:
    experiment = paper.experiments[number]
    section = ComparisonSection(paper, experiment.__name__, baseline)
    chips.begin_step(number, len(paper.experiments), f"{paper.name}: {section.title}")
    try:
        experiment(chips, section)
    except CannotRunError as reason:
        section.skipped = str(reason)
    return section


def _summary(paper: Paper, sections: list[ComparisonSection], chips: DeviceSet) -> PaperSummary:
    devices = {role: chips[role].device for role in paper.roles}
    return PaperSummary(
        name=paper.name,
        title=paper.file.title,
        citation=paper.file.citation,
        chips=[
            PaperChip(role, d.name != role, d.name, d.provenance, d.available, d.native_dtype)
            for role, d in devices.items()
        ],
        sections=[section.summary() for section in sections if section.paper is paper],
    )


class PapersRequest:
    """Checks its arguments when it is made, so that bad input is refused before any work."""

    def __init__(self, paper: str | None, options: StudyOptions, progress: Progress | None) -> None:
        self.papers = _chosen(paper, options.filter)
        roles = list(dict.fromkeys(role for each in self.papers for role in each.roles))
        assumed = assumptions_of(options, roles, _swaps(options.device, roles))
        if assumed.sets_batch and all(each.name != jouppi.PAPER.name for each in self.papers):
            raise InputError(f"only {jouppi.PAPER.name} takes a batch; the others' are fixed")
        self._chips = DeviceSet(assumed, progress)

    def run(self, context: Context) -> PapersStudy:
        chips, baseline = self._chips, self._chips.baseline()
        sections = []
        for paper in self.papers:
            for number in range(len(paper.experiments)):
                before = _run_section(paper, number, baseline) if baseline else None
                sections.append(_run_section(paper, number, chips, before))
        rows = [row for section in sections for row in section.rows]
        findings = [finding for section in sections for finding in section.findings]
        # Before the summaries, which look up every role and so count each as used.
        devices, unused = chips.used_devices(), list(chips.unused_warnings())
        return PapersStudy(
            context=context,
            assumptions=list(chips.assumptions()),
            devices=devices,
            papers=[_summary(paper, sections, chips) for paper in self.papers],
            rows=rows,
            findings=findings,
            warnings=[
                *chips.warnings,
                *(
                    f"{section.paper.name}: '{section.title}' is incomplete: {section.skipped}"
                    for section in sections
                    if section.skipped
                ),
                *unused,
                *(no_effect_warnings(rows, findings) if baseline else []),
            ],
        )
