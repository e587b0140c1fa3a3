"""The records and the total of one workload on one chip, as experiments read them."""

from dataclasses import dataclass

from ridgebench.schema.records import Record, Total


class CannotRunError(Exception):
    """A chip lacks what one part of a study needs. The other parts go on."""


@dataclass(frozen=True)
class WorkloadRun:
    """Asking for a quantity that the device does not give raises CannotRunError."""

    records: list[Record]
    total: Total

    def _known(self, value: float | None, what: str) -> float:
        if value is None:
            raise CannotRunError(f"{self.total.device} has no {what}")
        return value

    @property
    def time_s(self) -> float:
        return self._known(self.total.time_s, "time")

    @property
    def ops_per_s(self) -> float:
        return self.total.ops / self.time_s

    @property
    def margin(self) -> float:
        return self._known(self.total.margin, "error margin")

    @property
    def peak_fraction(self) -> float:
        return self._known(self.total.peak_fraction, "known peak")

    @property
    def energy_j(self) -> float:
        return self._known(self.total.energy_j, "watts")

    @property
    def cycles(self) -> float:
        if not any(record.cycles for record in self.records):
            raise CannotRunError(f"{self.total.device} counts no cycles")
        return float(sum(record.count * (record.cycles or 0) for record in self.records))

    @property
    def macs_per_matrix_cycle(self) -> float:
        return self.total.macs / self.detail("matrix_cycles")

    def require_detail(self, key: str) -> None:
        if not any(key in record.details for record in self.records):
            raise CannotRunError(f"{self.total.device} does not report {key}")

    def detail(self, key: str) -> float:
        """One of the records' `details`, summed over the layers."""
        self.require_detail(key)
        return float(sum(record.count * record.details.get(key, 0) for record in self.records))
