"""A chip's errors on its tables, as its file stores them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from refitting.listing import Table
from ridgebench.accuracy.probes import held_out_errors, probe_layers
from ridgebench.schema.accuracy import ComparedLayer, Validation
from ridgebench.schema.device_spec import CalibratedError, Calibration


@dataclass(frozen=True)
class TableResult:
    table: Table
    source: str
    own: Validation
    left_out: Validation | None = None
    """With the parameters of `relative`, or with none of any chip if that is empty."""
    relative: str = ""

    def device_rows(self, validation: Validation) -> list[ComparedLayer]:
        """The rows that count for the device. In a table that is mostly overhead, they are those in
        which the device has `device_share` of the time, less the overhead of the chip's own fit."""
        share = self.table.device_share
        if share is None:
            return validation.rows
        overheads = {row.place: row.predicted_s - row.device_s for row in self.own.rows}
        rows = []
        for row in validation.rows:
            overhead = overheads[row.place]
            if (rest := row.measured_s - overhead) >= share * row.measured_s:
                roofline = row.roofline_s and row.roofline_s - overhead
                rows.append(
                    replace(
                        row, measured_s=rest, error=row.device_s / rest - 1, roofline_s=roofline
                    )
                )
        return rows

    @property
    def errors(self) -> list[CalibratedError]:
        source = self.source
        if (share := self.table.device_share) is not None:
            source += f", where the device has {share:.0%} of the time or more"
        return held_out_errors(self.device_rows(self.own), source)

    @property
    def left_out_errors(self) -> list[CalibratedError]:
        if self.left_out is None:
            return []
        source = f"tuned like {self.relative}" if self.relative else "not tuned"
        return held_out_errors(self.device_rows(self.left_out), source)


def calibration_of(results: Sequence[TableResult], kept: Calibration) -> Calibration:
    """`kept` has the errors of the chip's other tables, and its earlier ones when left out."""
    found = Calibration(
        source=results[0].source,
        fitted={},
        errors=[error for result in results for error in result.errors],
        left_out=[error for each in results for error in each.left_out_errors] or kept.left_out,
        probes=[probe for each in results for probe in probe_layers(each.device_rows(each.own))],
    ).completed_by(kept)
    errors = [replace(e, source="") if e.source == found.source else e for e in found.errors]
    return replace(found, errors=errors)


Results = Mapping[str, TableResult]
"""By the name of the table."""
