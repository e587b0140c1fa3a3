#include "roofline/advice/machine.hpp"

#include <algorithm>

#include "roofline/totals.hpp"
#include "roofline/units.hpp"

namespace ridgebench::advice {
namespace {

/// Assumed: the driver's call, and the wait for the copy to end. `host_latency_us` comes on top.
constexpr double kCallSeconds = 5e-6;
/// Assumed where a device has no figure: PCIe 3.0 x16, and a read's round trip on it.
constexpr double kLinkGbPerSecond = 15.75;
constexpr double kLinkLatencyMicroseconds = 1;

/// Seconds for each transfer and for each byte.
Route host_link(const Candidate& candidate) {
  if (candidate.is_host()) return {};
  const Device& device = candidate.device;
  const double latency_us = device.find("host_latency_us").value_or(kLinkLatencyMicroseconds);
  const double gb_s = device.find("host_bandwidth_gb_s").value_or(kLinkGbPerSecond);
  return {candidate.link_latency_s.value_or(kCallSeconds + 1e-6 * latency_us),
          1 / candidate.link_bytes_per_s.value_or(1e9 * gb_s)};
}

double capacity_of(const Candidate& candidate) {
  return candidate.device.find("memory_gib").value_or(kNever) * kGiB;
}

double seconds_per_byte_of_memory(const Candidate& candidate) {
  return 1 / candidate.memory_bytes_per_s.value_or(kNever);
}

void add(std::optional<double>& total, std::optional<double> part, double factor = 1) {
  total = total && part ? std::optional(*total + *part * factor) : std::nullopt;
}

}  // namespace

double Performance::strain() const {
  return 1 - std::min({headroom.latency.value_or(1), headroom.power.value_or(1),
                       headroom.memory.value_or(1)});
}

bool link_is_assumed(const Candidate& candidate) {
  return !candidate.is_host() && !candidate.link_bytes_per_s &&
         !candidate.device.find("host_bandwidth_gb_s");
}

double dtype_surcharge_s(const Network& network, const Candidate& candidate, DType dtype) {
  const double width = real(width_of(dtype));
  const double held = held_elements(network, Assignment(network.layers.size()), 0);
  if (held * width > capacity_of(candidate)) return kNever;
  double elements = 0;
  for (const NetworkLayer& step : network.layers)
    elements += step.count * (step.from_host.value_or(0) + step.to_host.value_or(0));
  return elements * width * host_link(candidate).per_element;
}

Machine::Machine(const Question& question, const Trial& trial, std::vector<std::size_t> members,
                 std::optional<PowerBasis> basis)
    : question_(question), trial_(trial), members_(std::move(members)), basis_(basis) {
  for (std::size_t site = 0; site < members_.size(); ++site) {
    Traits& chip = chips_.emplace_back();
    std::optional<double> metered;
    for (const auto& estimate : *trial.estimates[members_[site]]) {
      if (width_of(estimate->dtype) > width_of(chip.dtype)) chip.dtype = estimate->dtype;
      chip.rated_w = std::max(chip.rated_w, estimate->tdp_w);
      metered = std::max(metered, estimate->watts(PowerBasis::metered));
      if (const auto watts = estimate->watts(basis))
        chip.idle_w = basis == PowerBasis::tdp ? *watts : estimate->idle_w;
    }
    if (!chip.rated_w) chip.rated_w = candidate(site).device.find("busy_w");
    if (!chip.rated_w) chip.rated_w = metered;
  }
}

double Machine::capacity_bytes(std::size_t site) const { return capacity_of(candidate(site)); }

double Machine::held_bytes(const Assignment& sites, std::size_t site) const {
  return held_elements(*trial_.network, sites, site) * real(width_of(dtype(site)));
}

Route Machine::route(std::size_t from, std::size_t to) const {
  if (from == to) return {};
  const Candidate& sender = candidate(from);
  const Candidate& receiver = candidate(to);
  const double sent = real(width_of(dtype(from)));
  const double received = real(width_of(dtype(to)));

  Route link{host_link(sender).fixed + host_link(receiver).fixed,
             host_link(sender).per_element + host_link(receiver).per_element};
  if (const auto gb_s = sender.device.find("link_bandwidth_gb_s");
      gb_s && members_[from] == members_[to]) {
    const double latency_us =
        sender.device.find("link_latency_us").value_or(kLinkLatencyMicroseconds);
    link = {kCallSeconds + 1e-6 * latency_us, 1e-9 / *gb_s};
  }
  Route best{link.fixed, link.per_element * sent};
  if (dtype(from) != dtype(to)) {
    // One more kernel, on whichever side makes a large tensor arrive sooner.
    const double before =
        (sent + received) * seconds_per_byte_of_memory(sender) + link.per_element * received;
    const double after =
        best.per_element + (sent + received) * seconds_per_byte_of_memory(receiver);
    best = {link.fixed + (before < after ? sender : receiver).launch_s, std::min(before, after)};
  }
  // A TPU's layers were timed with their activations on the chip, and a link ends in its HBM.
  if (sender.device.chip == Chip::tpu)
    best.per_element += sent * seconds_per_byte_of_memory(sender);
  if (receiver.device.chip == Chip::tpu)
    best.per_element += received * seconds_per_byte_of_memory(receiver);
  return best;
}

double Machine::host_seconds(std::size_t site, std::size_t step) const {
  const NetworkLayer& own = trial_.network->layers[step];
  return host_seconds(site, step, own.from_host) + host_seconds(site, step, own.to_host);
}

double Machine::host_seconds(std::size_t site, std::size_t step,
                             std::optional<double> elements) const {
  if (!elements) return 0;
  const double bytes = *elements * real(width_of(estimate(site, step).dtype));
  return trial_.network->layers[step].count * host_link(candidate(site)).of(bytes);
}

Choices Machine::choices(Objective objective) const {
  const bool in_joules = objective == Objective::energy;
  double idle_w = 0;
  for (const Traits& chip : chips_) idle_w += chip.idle_w.value_or(0);
  const double waiting = in_joules ? idle_w : 1;

  Choices choices;
  const auto& steps = trial_.network->layers;
  for (std::size_t site = 0; site < chips_.size(); ++site) {
    std::vector<double> costs(steps.size(), kNever);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const Estimate& own = estimate(site, i);
      const auto watts = own.watts(basis_);
      if (!own.time_s || (in_joules && !watts)) continue;
      const double working = in_joules ? *watts - *chips_[site].idle_w + idle_w : 1;
      costs[i] = working * *own.time_s * steps[i].count + waiting * host_seconds(site, i);
    }
    choices.sites.push_back({std::move(costs), real(width_of(dtype(site))), capacity_bytes(site)});
    auto& routes = choices.routes.emplace_back();
    for (std::size_t to = 0; to < chips_.size(); ++to) {
      const Route seconds = route(site, to);
      routes.push_back({waiting * seconds.fixed, waiting * seconds.per_element});
    }
  }
  return choices;
}

Performance Machine::run(const Assignment& sites) const {
  const Network& network = *trial_.network;
  Performance result{
      .batch = trial_.batch, .energy_j = 0.0, .peak_fraction = 0.0, .validated = true};
  double error_s = 0;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    const Estimate& own = estimate(sites[i], i);
    const double seconds = own.time_s.value() * network.layers[i].count;
    result.time_s += seconds;
    result.transfer_s += host_seconds(sites[i], i);
    error_s += seconds * own.margin();
    result.validated = result.validated && own.uncertainty;
    add(result.peak_fraction, own.peak_fraction, seconds);
    add(result.energy_j, own.watts(basis_), seconds);
    add(result.energy_j, chips_[sites[i]].idle_w, -seconds);
  }
  for (const auto& [i, to] : crossings(network, sites))
    result.transfer_s += network.layers[i].count * route(sites[i], to).of(network.layers[i].sent);
  result.time_s += result.transfer_s;
  result.throughput = real(trial_.batch) / result.time_s;
  result.time_margin = (error_s + kUnvalidatedMargin * result.transfer_s) / result.time_s;
  result.margin = result.time_margin;
  if (result.peak_fraction) *result.peak_fraction /= result.time_s;
  add_bills(result, sites);

  const Goal& goal = question_.goal;
  const std::array<std::optional<double>, 4> values{result.time_s * real(trial_.batch),
                                                    result.time_s, result.energy_j, result.cost};
  if (const auto value = values[static_cast<std::size_t>(goal.objective)])
    result.value = *value / real(trial_.batch);
  if (goal.objective == Objective::energy && basis_ == PowerBasis::activity) {
    result.validated = false;
    result.margin = std::max(result.margin, kUnvalidatedMargin);
  }
  if (goal.max_latency_s) result.headroom.latency = 1 - result.time_s / *goal.max_latency_s;
  if (goal.max_power_w && result.rated_w)
    result.headroom.power = 1 - *result.rated_w / *goal.max_power_w;
  result.meets_limits = result.strain() <= 1 && (!goal.max_power_w || result.rated_w);
  return result;
}

/// What each device that is used costs for the whole time, whether it works or waits.
void Machine::add_bills(Performance& performance, const Assignment& sites) const {
  performance.cost = performance.rated_w = 0.0;
  for (std::size_t site = 0; site < chips_.size(); ++site) {
    if (std::ranges::find(sites, site) == sites.end()) continue;
    add(performance.energy_j, chips_[site].idle_w, performance.time_s);
    add(performance.cost, candidate(site).price_per_hour, performance.time_s / kSecondsPerHour);
    add(performance.rated_w, chips_[site].rated_w);
    if (const double capacity = capacity_bytes(site); capacity < kNever) {
      auto& left = performance.headroom.memory;
      left = std::min(left.value_or(1), 1 - held_bytes(sites, site) / capacity);
    }
  }
}

}  // namespace ridgebench::advice
