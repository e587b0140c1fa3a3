#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "roofline/record.hpp"

namespace ridgebench {

/// The margin taken for a time whose error is unknown: a prediction never validated on silicon.
/// It is about twice the error that the best published simulators of these chips report.
inline constexpr double kUnvalidatedMargin = 0.25;

/// What a workload holds, whichever of its layers have records.
struct WorkloadSummary {
  std::string name;
  Count layers = 0;
  bool complete = true;  ///< False if its source has work that is in no layer.
};

/// A set of layers on one device. `macs`, `ops` and `bytes` cover every layer with a record; times,
/// energies and rates cover those that ran.
struct Total {
  std::string workload;
  std::string device;
  std::string dtype;  ///< Several are joined by "+".
  Provenance provenance = Provenance::measured;
  Count chips = 1;
  Count layers = 0;
  Count layers_ran = 0;
  double share_ran = 0;
  bool complete = false;  ///< Only a complete total may be ranked.
  Count macs = 0;
  Count ops = 0;
  Count bytes = 0;
  std::optional<double> time_s;
  std::optional<double> uncertainty;
  std::optional<double> ops_per_s;
  std::optional<double> peak_fraction;
  std::optional<double> roof_fraction;
  std::optional<double> energy_j;
  std::optional<double> ops_per_joule;
  std::optional<PowerBasis> power_basis;
  std::optional<PowerScope> power_scope;
};

/// Sums one device's records over `layers` layers. Where several implementations ran a layer, the
/// fastest counts. An energy needs every layer on one basis.
[[nodiscard]] Total add_up(std::span<const Record* const> records, Count layers);

/// One total for each workload and device, in the records' order.
[[nodiscard]] std::vector<Total> network_totals(std::span<const Record> records,
                                                std::span<const WorkloadSummary> workloads);

}  // namespace ridgebench
