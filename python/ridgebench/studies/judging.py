"""The `claims` command: runs the experiments of the chosen claims."""

from collections.abc import Iterator

from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Progress, matcher
from ridgebench.base.precision import PRECISION, STENCIL_PRECISION
from ridgebench.engine.devices import spec_of
from ridgebench.engine.merge import with_tdp
from ridgebench.schema.claims import ClaimsStudy
from ridgebench.schema.context import Context
from ridgebench.studies.assumptions import StudyOptions, assumptions_of, split_swaps
from ridgebench.studies.baseline import no_effect_warnings
from ridgebench.studies.claim import Claim, ExperimentContext
from ridgebench.studies.device_set import DeviceSet
from ridgebench.studies.experiments import ascend, gpus, peers, suitability, tpus
from ridgebench.studies.groups import PEERS, USERS_GROUP, PeerGroup
from ridgebench.studies.stored import read_stored
from ridgebench.studies.verdicts import verdict_on

CLAIMS = (*suitability.CLAIMS, *peers.CLAIMS, *tpus.CLAIMS, *gpus.CLAIMS, *ascend.CLAIMS)
_ROLES = list(
    dict.fromkeys(
        role for roles in (tpus.ROLES, gpus.ROLES, ascend.ROLES, *PEERS.values()) for role in roles
    )
)


def _chosen(pattern: str | None) -> list[Claim]:
    matches = matcher(pattern)
    if chosen := [claim for claim in CLAIMS if matches(claim.id, claim.statement)]:
        return chosen
    known = ", ".join(claim.id for claim in CLAIMS)
    raise InputError(
        f"the filter '{pattern}' matches no claim's id or statement; the ids are {known}"
    )


def _swaps_and_own(devices: list[str], *, stored: bool) -> tuple[dict[str, str], list[str]]:
    """Splits --device into swaps and the user's own peer group.

    A device file also takes the role of its base, unless the base is given too. A single file has
    no peers, so it is only a swap.
    """
    swaps, own = split_swaps(devices, _ROLES)
    for text in own:
        if (base := spec_of(text).base) in _ROLES and base not in own:
            swaps.setdefault(base, text)
    alone = len(own) == 1 and not stored and own[0] in swaps.values()
    return {role: text for role, text in swaps.items() if role != text}, [] if alone else own


def _unranked_warnings(groups: list[PeerGroup]) -> Iterator[str]:
    for group in groups:
        if len(group.devices) == 1:
            name = group.devices[0].name
            yield f"{name} has no peers to be ranked against; --device takes several, with commas"
        for chip in group.chips:
            record = group.records_of(chip, "gemm:m=8,n=8,k=8")[0]
            if record.status != "ok":
                too_wide = chip.device.available and (group.precision or 8) > 8
                hint = "; try --precision 8" if too_wide else ""
                yield f"{chip.name} is not ranked: {record.reason}{hint}"


class ClaimsRequest:
    """Checks its arguments when it is made, so that bad input is refused before any work."""

    def __init__(
        self,
        files: list[str],
        options: StudyOptions,
        groups: list[str],
        precision: int | None,
        progress: Progress | None,
    ) -> None:
        self._claims = _chosen(options.filter)
        for name in groups:
            if name not in PEERS:
                raise InputError(unknown_name("peer group", name, list(PEERS)))
        if precision not in (None, 8, 16, 32):
            raise InputError(f"the precision is 32, 16 or 8, not {precision!r}")
        self._group_names = groups
        self._precision = precision
        self._stored = read_stored(files)
        results = self._stored.results
        self._stored_names = [device.name for device in results.devices] if results else []
        swaps, self._own = _swaps_and_own(options.device, stored=results is not None)
        others = [*self._stored_names, *(spec_of(text).name for text in self._own)]
        assumed = assumptions_of(options, _ROLES, swaps, others)
        if fixed := [name for name in self._stored_names if name in assumed.parameters]:
            raise InputError(
                f"--assume: the times of {fixed[0]} are stored, so its parameters are fixed"
            )
        self._chips = DeviceSet(assumed, progress, self._own)

    def _groups(self, chips: DeviceSet) -> list[PeerGroup]:
        """The user's own group replaces the built-in ones, unless --group names some."""
        stored, batch = self._stored.results, chips.assumed.batch
        bits, stencil_bits = self._precision or PRECISION, self._precision or STENCIL_PRECISION
        groups = []
        for name in self._group_names or ([] if self._own or stored else PEERS):
            members = [chips[role] for role in PEERS[name]]
            # TPU v1 has only int8, so by default the 2017 group keeps the paper's dtypes.
            precision = self._precision if name == "2017" else bits
            groups.append(PeerGroup(name, members, precision, stencil_bits, batch))
        if stored:
            watts = chips.assumed.watts
            stored = with_tdp(stored, {n: watts[n] for n in self._stored_names if n in watts})
        if self._own or stored:
            members = [chips.use(text) for text in self._own]
            groups.append(PeerGroup(USERS_GROUP, members, bits, stencil_bits, batch, stored))
        return groups

    def _experiment_context(self, chips: DeviceSet) -> ExperimentContext:
        needs_groups = any(claim.in_group for claim in self._claims)
        groups = self._groups(chips) if needs_groups else []
        return ExperimentContext(chips, groups, self._stored.curves)

    def run(self, context: Context) -> ClaimsStudy:
        chips = self._chips
        assumed, baseline_chips = self._experiment_context(chips), chips.baseline()
        baseline = self._experiment_context(baseline_chips) if baseline_chips else None
        judged = []
        for number, claim in enumerate(self._claims):
            chips.begin_step(number, len(self._claims), claim.id)
            judged.append(verdict_on(claim, assumed, baseline))
        return ClaimsStudy(
            context=context,
            assumptions=list(chips.assumptions()),
            devices=chips.used_devices(),
            groups=[group.summary() for group in assumed.groups],
            claims=judged,
            warnings=[
                *chips.warnings,
                *dict.fromkeys(_unranked_warnings(assumed.groups)),
                *chips.unused_warnings(self._stored_names),
                *(no_effect_warnings([], judged) if baseline else []),
            ],
        )
