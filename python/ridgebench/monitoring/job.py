"""The `nightly` verb."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ridgebench._core import InputError
from ridgebench.base.arguments import Json, Progress, Source, Sources
from ridgebench.base.checked import checked
from ridgebench.base.files import Drafts, locked, to_json
from ridgebench.base.signals import watching
from ridgebench.engine.context import machine_name
from ridgebench.monitoring.defaults import DEFAULT_HISTORY, DEFAULT_SITE
from ridgebench.monitoring.events import ALARMING, Event
from ridgebench.monitoring.night import Night, current_commit
from ridgebench.monitoring.publishing import publish
from ridgebench.monitoring.runs import Finding, Run, checked_name
from ridgebench.monitoring.store import History, open_history
from ridgebench.monitoring.suite import DEFAULT_SUITE, read_suite
from ridgebench.monitoring.survey import Survey, survey
from ridgebench.reports import alerts
from ridgebench.reports.site import PAGES, prepare_site


def _identity(finding: Finding) -> tuple[object, ...]:
    return finding.series, finding.run, finding.metric


def _raised(event: Event, run: Run, confirmed: set[tuple[object, ...]]) -> bool:
    """Whether this is the night to alarm: the first, or for a trouble every one."""
    if event.kind not in ALARMING:
        return False
    if not event.moves:
        return event.ongoing and any(
            (each["device"], each["kind"]) == event.key[1:] for each in run.context["troubles"]
        )
    if event.basis == "exact":
        return event.key[0] == run.id
    own = {_identity(m.finding) for m in event.moves if m.finding.basis == "confirmed"}
    return bool(own) and own <= confirmed


def _news(found: Survey, run: Run, findings: list[Finding]) -> Json:
    confirmed = set(map(_identity, findings))
    news: Json = {"alerts": [], "changes": [], "still_open": []}
    for event, change in zip(found.events, found.changes, strict=True):
        if change["state"] != "acknowledged" and _raised(event, run, confirmed):
            news["alerts"].append(change)
        elif change["run"] == run.id:
            news["changes"].append(change)
        elif change["state"] == "open":
            news["still_open"].append(change["id"])
    return news


def _confirm_and_store(night: Night, history: Source, folder: Path) -> list[Finding]:
    """A night that the history cannot take goes into one of its own, beside the site."""
    try:
        with open_history(history, create=True) as store:
            night.find_suspects(store)
            night.confirm()
            return night.store(store)
    except InputError as error:
        spare = folder / f"unstored-{night.run.date[:19].replace(':', '')}.db"
        try:
            with open_history(spare, create=True) as store:
                night.store(store)
        except InputError:
            raise error from None
        raise InputError(f"{error}. Tonight's run is in {spare}, for `history merge`") from None


def _write_site(document: Json, store: History, folder: Path) -> None:
    """The alerts first: whatever may go wrong in drawing, they are safe."""
    with closing(Drafts()) as drafts:
        drafts.add(folder / "alerts.json", to_json(document) + "\n")
        drafts.add(folder / "alerts.md", alerts.markdown(document))
        drafts.commit()
        try:
            publish(store, folder)
        except Exception:
            for page in PAGES:  # They would deny tonight's alerts.
                drafts.remove(folder / page)
            raise


@checked
def nightly(
    suite: Source | None = None,
    *,
    history: Source = DEFAULT_HISTORY,
    out: Source = DEFAULT_SITE,
    machine: str | None = None,
    budget: float | None = None,
    device: Sources | None = None,
    filter: str | None = None,
    commit: str | None = None,
    progress: Progress | None = None,
) -> Json:
    """Run a suite, add it to the history, and rebuild the site.

    Args:
        suite: A TOML file of what to run. The default suite takes up to 15 minutes.
        history: An SQLite file, which is made if it does not exist.
        out: The folder for the site, alerts.json and alerts.md.
        machine: The name to store the run under. By default, a fingerprint of the hardware.
        budget: Seconds for measuring, in place of the suite's `budget_s`.
        device, filter: As for `run`, in place of the suite's own.
        commit: What is being measured. By default CI's commit, or that of the suite's repository.
        progress: As for `run`.

    Returns:
        What alerts.json holds: the `run`, its `alerts`, its other `changes`, the ids of earlier
        changes that are `still_open`, the `history`, and `warnings`. An alert is no exception.

    Raises:
        InputError: The suite is wrong, or the history or the folder cannot be written.
        KeyboardInterrupt: After Ctrl-C, once the finished results are in the history and the site.

    Example:
        for alert in ridgebench.nightly("suite.toml", out="site")["alerts"]:
            print(alert["kind"], alert["device"], alert["relative"])
    """
    path = DEFAULT_SUITE if suite is None else Path(suite)
    plan = read_suite(path, budget, device, filter)
    name = machine_name() if machine is None else checked_name("the machine's name", machine)
    folder = prepare_site(out, "alerts.json", "alerts.md")
    with open_history(history, create=True) as store:
        store.check()  # Before the night is spent.
    commit = commit or current_commit(Path() if suite is None else path.parent)

    with watching() as signals, TemporaryDirectory() as caches:
        signals.hold()  # A signal ends the night as its budget would.
        night = Night(plan, name, commit, Path(caches), progress or (lambda *_: None), signals)
        night.measure()
        if signals.received and not night.has_results:
            raise KeyboardInterrupt
        findings = _confirm_and_store(night, history, folder)
        with locked(folder), open_history(history) as store:
            document = {"run": night.summary(), **_news(survey(store, name), night.run, findings)}
            document |= {"history": str(store.path), "warnings": night.warnings}
            _write_site(document, store, folder)
    return document
