#include "roofline/totals.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

namespace ridgebench {
namespace {

std::vector<const Record*> best_of_each_layer(std::span<const Record* const> records) {
  const auto time = [](const Record* record) {
    return record->time_s.value_or(std::numeric_limits<double>::infinity());
  };
  std::map<std::pair<std::string_view, Count>, std::size_t> places;
  std::vector<const Record*> best;
  for (const Record* record : records) {
    const auto [place, added] = places.try_emplace({record->workload, record->index}, best.size());
    if (added) best.push_back(record);
    if (time(record) < time(best[place->second])) best[place->second] = record;
  }
  return best;
}

/// The mean of a field, weighted by time; absent if any record lacks it.
std::optional<double> time_weighted(const std::vector<const Record*>& ran,
                                    std::optional<double> Record::* field) {
  double weighted = 0;
  double total = 0;
  for (const Record* record : ran) {
    const auto& value = record->*field;
    if (!value) return std::nullopt;
    const double time = record->time_s.value_or(0) * real(record->count);
    weighted += *value * time;
    total += time;
  }
  return weighted / total;
}

}  // namespace

Total add_up(std::span<const Record* const> records, Count layers) {
  Total total;
  total.device = records.front()->device;
  total.provenance = records.front()->provenance;
  total.chips = records.front()->chips;

  std::vector<const Record*> ran;
  std::set<std::string> dtypes;
  double time = 0;
  double ops_ran = 0;
  for (const Record* record : best_of_each_layer(records)) {
    total.macs = sum({total.macs, product({record->macs, record->count})});
    total.ops = sum({total.ops, product({record->ops, record->count})});
    total.bytes = sum({total.bytes, product({record->bytes, record->count})});
    dtypes.emplace(name_of(record->dtype));
    if (record->status != Status::ok || !record->time_s) continue;
    ran.push_back(record);
    time += *record->time_s * real(record->count);
    ops_ran += real(record->ops) * real(record->count);
  }
  total.dtype = join(std::vector(dtypes.begin(), dtypes.end()), "+");
  total.layers = layers;
  total.layers_ran = std::ssize(ran);
  total.share_ran = real(total.layers_ran) / real(layers);
  total.complete = total.layers_ran == layers;
  if (ran.empty()) return total;

  total.time_s = time;
  total.ops_per_s = ops_ran / time;
  // Errors add as if they all pointed one way: a model's bias and a machine's noise are shared.
  total.uncertainty = time_weighted(ran, &Record::uncertainty);
  total.peak_fraction = time_weighted(ran, &Record::peak_fraction);
  total.roof_fraction = time_weighted(ran, &Record::roof_fraction);
  const auto watts = time_weighted(ran, &Record::power_w);
  const auto same_basis = [&](const Record* r) { return r->power_basis == ran[0]->power_basis; };
  if (watts && std::ranges::all_of(ran, same_basis)) {
    total.energy_j = *watts * time;
    total.ops_per_joule = ops_ran / (*watts * time);
    total.power_basis = ran[0]->power_basis;
    total.power_scope = ran[0]->power_scope;
  }
  return total;
}

std::vector<Total> network_totals(std::span<const Record> records,
                                  std::span<const WorkloadSummary> workloads) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
  std::vector<std::vector<const Record*>> groups;
  for (const Record& record : records) {
    const auto [place, added] = places.try_emplace({record.workload, record.device}, groups.size());
    if (added) groups.emplace_back();
    groups[place->second].push_back(&record);
  }
  std::vector<Total> totals;
  for (const auto& group : groups) {
    const auto summary = std::ranges::find(workloads, group[0]->workload, &WorkloadSummary::name);
    const bool known = summary != workloads.end();
    const Count recorded = std::ssize(best_of_each_layer(group));
    Total total = add_up(group, known ? std::max(summary->layers, recorded) : recorded);
    total.workload = group[0]->workload;
    total.complete = total.complete && (!known || summary->complete);
    totals.push_back(std::move(total));
  }
  return totals;
}

}  // namespace ridgebench
