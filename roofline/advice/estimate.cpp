#include "roofline/advice/estimate.hpp"

#include "roofline/advice/reasons.hpp"
#include "roofline/totals.hpp"

namespace ridgebench::advice {

double Estimate::margin() const { return uncertainty.value_or(kUnvalidatedMargin); }

std::optional<double> Estimate::watts(std::optional<PowerBasis> basis) const {
  if (basis && basis == power_basis) return power_w;
  return basis == PowerBasis::tdp ? tdp_w : std::nullopt;
}

Estimate estimate_of(const Record& record, const Device& device) {
  if (record.status != Status::ok || !record.time_s) {
    return {.dtype = record.dtype,
            .failed = record.status == Status::failed,
            .why = record.reason.value_or("it has no time")};
  }
  // A metered record's energy is that of its sustained run, which may be slower than `time_s`.
  const bool metered = record.power_basis == PowerBasis::metered && record.energy_j;
  const double watts = metered ? *record.energy_j / *record.time_s : record.power_w.value_or(0);
  return {.dtype = record.dtype,
          .time_s = record.time_s,
          .uncertainty = record.uncertainty,
          .peak_fraction = record.peak_fraction,
          .power_basis = watts > 0 ? record.power_basis : std::nullopt,
          .power_w = watts,
          .idle_w = record.idle_w.value_or(watts),
          .tdp_w = record.power_basis == PowerBasis::tdp ? record.power_w : record.tdp_w,
          .why = explain(record, device)};
}

}  // namespace ridgebench::advice
