"""The advice in a run's report: from its records alone, in the dtypes in which they ran."""

from ridgebench._core import InputError, WorkloadAtBatch
from ridgebench.advice.batches import Batches
from ridgebench.advice.goal import goal_of
from ridgebench.advice.network import Inquiry, advise
from ridgebench.advice.origins import by_workload, stored_origin
from ridgebench.advice.sources import Settings, Source
from ridgebench.advice.stored import Stored
from ridgebench.base.arguments import Json

_MOST_WORKLOADS = 40


def advice_in(document: Json) -> Json:
    goal = goal_of()
    held = by_workload(document)
    networks, rows, warnings = [], [], []
    for summary, records in held[:_MOST_WORKLOADS]:
        sources: list[Source] = [
            Stored(device, own, Settings(cache=own[0]["cache"]))
            for device in document["devices"]
            if (own := [record for record in records if record["device"] == device["name"]])
        ]
        try:
            batch, origin = stored_origin(summary, records)
            batches = Batches({batch: WorkloadAtBatch(origin.read(batch))})
            network, layers = advise(Inquiry(goal, sources, {}), batches, lambda *_: None)
        except InputError as error:  # The rest of the report stands.
            warnings.append(f"No advice on {summary['name']}: {error}")
        else:
            networks.append(network)
            rows += layers
    if len(held) > _MOST_WORKLOADS:
        warnings.append(
            f"These are the first {_MOST_WORKLOADS} of {len(held)} workloads; "
            "`ridgebench recommend` takes them all from results.json."
        )
    return {
        "goal": goal | vars(Settings()) | {"prices": {}, "dim": {}},
        "networks": networks,
        "layers": rows,
        "warnings": warnings,
    }
