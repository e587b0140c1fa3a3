"""The advice in a run's report: from its records alone, in the dtypes in which they ran."""

from ridgebench import _core
from ridgebench._core import InputError, WorkloadAtBatch
from ridgebench.advice.batches import Batches
from ridgebench.advice.origins import by_workload, stored_reader
from ridgebench.advice.sources import StoredDevice
from ridgebench.advice.trials import advise
from ridgebench.schema.advice import Goal, Recommendation
from ridgebench.schema.results import ResultsDocument

_MOST_WORKLOADS = 40


def advice_in(document: ResultsDocument) -> Recommendation:
    goal = Goal()
    held = by_workload(document)
    answers, warnings = [], []
    for summary, records in held[:_MOST_WORKLOADS]:
        sources = [
            StoredDevice(device, own, own[0].cache)
            for device in document.devices
            if (own := [record for record in records if record.device == device.name])
        ]
        try:
            graph = stored_reader(summary, records)(None)
            batch = graph.batch if graph.has_batch else None
            batches = Batches({batch or 1: WorkloadAtBatch(_core.compile(graph))})
            answers.append(advise(goal, sources, batches))
        except InputError as error:  # The rest of the report stands.
            warnings.append(f"No advice on {summary.name}: {error}")
    if len(held) > _MOST_WORKLOADS:
        warnings.append(
            f"These are the first {_MOST_WORKLOADS} of {len(held)} workloads; "
            "`ridgebench recommend` takes them all from results.json."
        )
    return Recommendation(goal, answers, [], warnings)
