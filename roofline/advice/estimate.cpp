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
            .precision = precision_of(record),
            .failed = record.status == Status::failed,
            .why = record.reason.value_or("it has no time")};
  }
  const double watts = charged_watts(record).value_or(0);
  return {.dtype = record.dtype,
          .precision = precision_of(record),
          .time_s = record.time_s,
          .uncertainty = record.uncertainty,
          .peak_fraction = record.peak_fraction,
          .power_basis = watts > 0 ? record.power_basis : std::nullopt,
          .power_w = watts,
          .idle_w = record.idle_w.value_or(watts),
          .tdp_w = tdp_of(record),
          .why = explain(record, device)};
}

}  // namespace ridgebench::advice
