#include "roofline/roofs.hpp"

#include <algorithm>

namespace ridgebench {

Residence residence_in(const std::vector<MemoryLevel>& levels, const Counts& counts, DType dtype,
                       Cache cache) {
  const std::size_t dram = levels.size() - 1;
  const auto first_to_hold = [&](double bytes) {
    std::size_t level = 0;
    while (level < dram && levels[level].capacity_bytes < bytes) ++level;
    return level;
  };
  const double activations = real(counts.activation_bytes(dtype));
  const double weights = real(counts.weight_bytes(dtype));
  const std::size_t both =
      cache.cold() ? dram : first_to_hold(activations + real(cache.copies) * weights);
  return {.weights = both, .activations = both < dram ? both : first_to_hold(activations)};
}

std::optional<DType> fastest_dtype(const Roofs& roofs, int bits) {
  std::optional<DType> best;
  OpsPerSecond highest;
  for (const auto& [dtype, peak] : roofs.compute) {
    if (8 * width_of(dtype) >= bits && peak > highest) {
      best = dtype;
      highest = peak;
    }
  }
  return best;
}

void describe_layer(Record& record, const Layer& layer) {
  const Counts counts = counts_of(layer);
  record.layer = to_text(layer);
  record.kind = kind_of(layer);
  record.macs = counts.macs;
  record.ops = counts.ops;
  record.bytes = counts.bytes(record.dtype);
  record.intensity = real(record.ops) / real(record.bytes);
  if (is_grid(layer)) record.sweep_bytes = product({record.bytes, serial_steps(layer)});
}

void place_on_roof(Record& record, Seconds time, const Layer& layer, const Roofs& roofs,
                   Residence residence) {
  const Counts counts = counts_of(layer);
  record.time_s = time.value;
  record.ops_per_s = real(counts.ops) / time.value;
  if (record.sweep_bytes) record.effective_bytes_per_s = real(*record.sweep_bytes) / time.value;

  std::vector<double> held(roofs.levels.size());
  held.at(residence.weights) += real(counts.weight_bytes(record.dtype));
  const double width = real(width_of(record.dtype));
  held.at(residence.activations) += real(counts.inputs) * width;
  held.at(residence.outputs.value_or(residence.activations)) += real(counts.outputs) * width;
  double memory_time = 0;
  std::size_t slowest = 0;
  for (std::size_t level = 0; level < held.size(); ++level) {
    if (held[level] > 0) slowest = level;
    memory_time = std::max(memory_time, held[level] / roofs.levels[level].bandwidth.value);
  }
  record.roof_level = roofs.levels[slowest].name;

  const auto peak = roofs.compute.find(record.dtype);
  if (peak == roofs.compute.end()) {
    record.notes.push_back(concat("no ", record.dtype, " peak is known, so there is no roof"));
    return;
  }
  const double compute_time = real(counts.ops) / peak->second.value;
  const double roof_time = std::max(compute_time, memory_time);
  record.ridge = (peak->second / roofs.levels[slowest].bandwidth).value;
  record.peak_fraction = compute_time / time.value;
  record.roof_fraction = roof_time / time.value;
  record.above_roof = roof_time > time.value;
  record.bound = compute_time >= memory_time ? Bound::compute : Bound::memory;
  if (roofs.launch.value * real(serial_steps(layer)) > roof_time) record.bound = Bound::latency;
}

void set_power(Record& record, double watts, PowerBasis basis, PowerScope scope) {
  if (!record.time_s) return;
  const double joules = watts * *record.time_s;
  record.power_w = watts;
  record.energy_j = joules;
  record.ops_per_joule = real(record.ops) / joules;
  record.power_basis = basis;
  record.power_scope = scope;
  record.idle_w.reset();
  std::erase_if(record.details, [](const auto& part) { return part.first.starts_with("joules_"); });
  record.details.erase("price_scale");
  std::erase_if(record.notes, [](const auto& note) { return note.starts_with(kEnergyNote); });
  if (basis == PowerBasis::tdp) set_tdp(record, watts);
}

void set_tdp(Record& record, double watts) {
  if (!record.time_s) return;
  record.tdp_w = watts;
  record.tdp_ops_per_joule = real(record.ops) / (watts * *record.time_s);
}

}  // namespace ridgebench
