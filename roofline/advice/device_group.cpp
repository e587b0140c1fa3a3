#include "roofline/advice/device_group.hpp"

#include <algorithm>

#include "roofline/advice/transfers.hpp"
#include "roofline/totals.hpp"

namespace ridgebench::advice {
namespace {

/// A sum is unknown if any of its parts is.
void add_known(std::optional<double>& total, std::optional<double> part, double factor = 1) {
  total = total && part ? std::optional(*total + *part * factor) : std::nullopt;
}

std::optional<double> objective_value(const Performance& run, Objective objective) {
  if (objective == Objective::latency) return run.time_s;
  std::optional<double> whole = run.time_s;
  if (objective == Objective::energy) whole = run.energy_j;
  if (objective == Objective::cost) whole = run.cost;
  return whole ? std::optional(*whole / real(run.batch)) : std::nullopt;
}

/// What says most about a run's precision: its narrow arithmetic, if it has some beside wider, and
/// otherwise its widest. A stencil's dtype is chosen apart, and says nothing of that.
DType leading_dtype(const Network& network, const Estimates& estimates) {
  const auto order = [](DType dtype) {
    return std::pair(dtype == DType::tf32, element_bytes(dtype));
  };
  DType widest = estimates.front()->dtype;
  std::optional<DType> narrow;
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    const DType dtype = estimates[i]->dtype;
    if (order(dtype) > order(widest)) widest = dtype;
    if (element_bytes(dtype) < 2 && !is_grid(network.layers[i].layer)) narrow = dtype;
  }
  return narrow.value_or(widest);
}

}  // namespace

DeviceGroup::DeviceGroup(const Comparison& comparison, const BatchResults& results,
                         std::vector<std::size_t> members)
    : comparison_(comparison), results_(results), members_(std::move(members)) {
  const auto basis = comparison.basis();
  for (std::size_t site = 0; site < members_.size(); ++site) {
    ChipFacts& chip = chips_.emplace_back();
    std::optional<double> metered;
    const Estimates& estimates = *results.estimates[members_[site]];
    std::vector<Precision> precisions;
    for (const auto& estimate : estimates) {
      const DType activations = precisions.emplace_back(estimate->precision).activations;
      if (element_bytes(activations) > element_bytes(chip.activations))
        chip.activations = activations;
      chip.rated_w = std::max(chip.rated_w, estimate->tdp_w);
      metered = std::max(metered, estimate->watts(PowerBasis::metered));
      if (const auto watts = estimate->watts(basis))
        chip.idle_w = basis == PowerBasis::tdp ? *watts : estimate->idle_w;
    }
    chip.dtype = leading_dtype(*results.network, estimates);
    chip.memory = memory_use(results.network->memory, precisions);
    if (!chip.rated_w) chip.rated_w = candidate(site).device.find("busy_w");
    if (!chip.rated_w) chip.rated_w = metered;
  }
}

double DeviceGroup::held_bytes(const Assignment& sites, std::size_t site) const {
  return advice::held_bytes(*results_.network, chips_[site].memory, sites, site);
}

bool DeviceGroup::within_power_limit(std::size_t site) const {
  const auto limit = comparison_.goal().max_power_w;
  return !limit || chips_[site].rated_w.value_or(kNever) <= *limit;
}

TransferCost DeviceGroup::transfer(std::size_t from, std::size_t to) const {
  if (from == to) return {};
  return chip_transfer(candidate(from), chips_[from].activations, candidate(to),
                       chips_[to].activations);
}

double DeviceGroup::host_copy_s(std::size_t site, std::size_t layer,
                                const std::optional<HostCopy>& copy) const {
  if (!copy) return 0;
  const DType format = estimate(site, layer)->precision.activations;
  return real(copy->times) * host_transfer(candidate(site), format).of(copy->elements);
}

CostTable DeviceGroup::costs(Objective objective) const {
  const bool in_joules = objective == Objective::energy;
  double idle_w = 0;
  for (const ChipFacts& chip : chips_) idle_w += chip.idle_w.value_or(0);
  const double waiting = in_joules ? idle_w : 1;

  CostTable table;
  for (std::size_t site = 0; site < chips_.size(); ++site) {
    std::vector<double> layers(results_.network->layers.size(), kNever);
    for (std::size_t i = 0; i < layers.size(); ++i) {
      const Estimate& own = *estimate(site, i);
      const auto watts = own.watts(comparison_.basis());
      if (!own.time_s || (in_joules && !watts)) continue;
      const double working = in_joules ? *watts - *chips_[site].idle_w + idle_w : 1;
      layers[i] = working * layer_s(site, i) + waiting * host_s(site, i);
    }
    table.sites.push_back(
        {std::move(layers), chips_[site].memory, candidate(site).capacity_bytes()});
    auto& transfers = table.transfers.emplace_back();
    for (std::size_t to = 0; to < chips_.size(); ++to) {
      const TransferCost seconds = transfer(site, to);
      transfers.push_back({waiting * seconds.fixed, waiting * seconds.per_element});
    }
  }
  return table;
}

Performance DeviceGroup::run(const Assignment& sites) const {
  const Network& network = *results_.network;
  Performance result{
      .batch = results_.batch, .energy_j = 0.0, .peak_fraction = 0.0, .validated = true};
  double error_s = 0;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    const Estimate& own = *estimate(sites[i], i);
    const double seconds = layer_s(sites[i], i);
    result.time_s += seconds;
    result.transfer_s += host_s(sites[i], i);
    error_s += seconds * own.margin();
    result.validated = result.validated && own.uncertainty;
    add_known(result.peak_fraction, own.peak_fraction, seconds);
    // Only the energy above idle: `add_chip_costs` adds the idle watts for the whole time.
    add_known(result.energy_j, own.watts(comparison_.basis()), seconds);
    add_known(result.energy_j, chips_[sites[i]].idle_w, -seconds);
  }
  for (const auto& [i, to] : crossings(network, sites))
    result.transfer_s += transfer(sites[i], to).of_output(network.layers[i]);
  result.time_s += result.transfer_s;
  result.throughput = real(result.batch) / result.time_s;
  result.time_margin = (error_s + kUnvalidatedMargin * result.transfer_s) / result.time_s;
  if (result.peak_fraction) *result.peak_fraction /= result.time_s;
  add_chip_costs(result, sites);
  judge(result);
  return result;
}

/// Adds what each chip in use costs for the whole time, whether it works or waits.
void DeviceGroup::add_chip_costs(Performance& performance, const Assignment& sites) const {
  performance.cost = performance.rated_w = 0.0;
  for (std::size_t site = 0; site < chips_.size(); ++site) {
    if (std::ranges::find(sites, site) == sites.end()) continue;
    const auto price = comparison_.goal().price_per_second(candidate(site).device.name);
    add_known(performance.energy_j, chips_[site].idle_w, performance.time_s);
    add_known(performance.cost, price, performance.time_s);
    add_known(performance.rated_w, chips_[site].rated_w);
    if (const double capacity = candidate(site).capacity_bytes(); capacity < kNever) {
      auto& left = performance.headroom.memory;
      left = std::min(left.value_or(1), 1 - held_bytes(sites, site) / capacity);
    }
  }
}

/// Sets its value under the goal's objective, and how it stands to the goal's limits.
void DeviceGroup::judge(Performance& performance) const {
  const Goal& goal = comparison_.goal();
  performance.value = objective_value(performance, goal.objective);
  Score score{.margin = performance.time_margin, .validated = performance.validated};
  if (goal.objective == Objective::energy) score = score.with_watts_on(comparison_.basis());
  performance.margin = score.margin;
  performance.validated = score.validated;
  if (goal.max_latency_s)
    performance.headroom.latency = 1 - performance.time_s / *goal.max_latency_s;
  if (goal.max_power_w && performance.rated_w)
    performance.headroom.power = 1 - *performance.rated_w / *goal.max_power_w;
  performance.meets_limits =
      !performance.exceeds_a_limit() && (!goal.max_power_w || performance.rated_w);
}

}  // namespace ridgebench::advice
