#include "roofline/advice/shortlist.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "roofline/advice/device_group.hpp"

namespace ridgebench::advice {
namespace {

/// Sorts devices: the ranked by their value, then those that exceed a limit by how far, then those
/// that lack a price or watts, those that lack memory, and last those that lack layers. Of two that
/// serve a rate equally well, the one of fewer watts is likely to be the cheaper.
auto device_order(const std::optional<Performance>& run) {
  if (!run) return std::tuple(5, 0.0, 0.0, 0.0);
  if (run->meets_limits) {
    const double watts = run->replicas ? real(*run->replicas) * run->rated_w.value_or(kNever) : 0;
    return std::tuple(run->value ? 0 : 2, run->value.value_or(0), watts, run->time_s);
  }
  const int place = run->exceeds_a_limit() ? 1 : 3;
  return std::tuple(run->fits() ? place : 4, run->limit_ratio(), 0.0, run->time_s);
}

std::string why_not_whole(const Estimates& estimates) {
  const auto lacks_time = [](const auto& estimate) { return !estimate->time_s; };
  const auto lacking = std::ranges::count_if(estimates, lacks_time);
  const std::string& why = (*std::ranges::find_if(estimates, lacks_time))->why;
  if (lacking == std::ssize(estimates)) return why;
  return concat("lacks ", lacking, " of ", estimates.size(), " layers: ", why);
}

std::optional<std::string> why_unranked(const Question& question, const Performance& run) {
  if (!question.network().complete) return "some of the network's work is not counted";
  if (!run.fits()) return "too little memory";
  if (run.over_power()) return "over the power limit";
  if (run.too_slow()) return "over the latency limit";
  if (run.headroom.ttft.value_or(0) < 0) return "over the limit for the first token";
  if (run.headroom.tpot.value_or(0) < 0) return "over the limit for each token";
  if (run.meets_limits && run.value) return std::nullopt;
  if (!run.meets_limits && !run.ttft_s && (question.goal.max_ttft_s || question.goal.max_tpot_s))
    return "its results lack the time to the first token";
  if (run.meets_limits && question.goal.objective == Objective::cost)
    return "no price; --price gives one";
  return run.rated_w ? "watts on another basis; --tdp gives a common one"
                     : "no known watts; --tdp gives them";
}

ShortlistEntry entry_of(const Comparison& comparison, std::span<const BatchResults> batches,
                        std::size_t index) {
  const BatchResults& best = *std::ranges::min_element(batches, {}, [&](const BatchResults& each) {
    return std::pair(!each.estimates[index], run_order(each.alone[index]));
  });
  const DeviceGroup group(comparison, best, {index});
  const Device& device = comparison.candidate(index).device;
  const auto& run = best.alone[index];
  return {.candidate = index,
          .device = device.name,
          .dtype = group.dtype(0),
          .provenance = device.provenance,
          .chips = best.network->tensor_parallel,
          .tensor_parallel = best.network->tensor_parallel,
          .runtime = best.estimates[index]->runtime,
          .performance = run,
          .memory_bytes = group.held_bytes(Assignment(best.network->layers.size()), 0),
          .unranked = run ? why_unranked(comparison.question(), *run)
                          : why_not_whole(*best.estimates[index])};
}

/// Ranks the entrants that have estimates in any of `batches`.
Shortlist rank_devices(const Comparison& comparison, std::span<const BatchResults> batches) {
  Shortlist list;
  for (const std::size_t index : comparison.entrants()) {
    const auto has = [&](const BatchResults& each) { return each.estimates[index] != nullptr; };
    if (std::ranges::any_of(batches, has))
      list.entries.push_back(entry_of(comparison, batches, index));
  }
  std::ranges::stable_sort(list.entries, {}, [](const ShortlistEntry& entry) {
    return device_order(entry.performance);
  });
  std::vector<Score> scores;
  for (const ShortlistEntry& entry : list.entries) {
    if (entry.unranked) break;
    scores.push_back(entry.performance->score());
  }
  const Leaders leaders = leaders_of(scores);
  for (std::size_t i = 0; i < leaders.count; ++i) list.winners.push_back(list.entries[i].device);
  list.provisional = leaders.provisional;
  if (list.entries.empty()) return list;
  if (const auto& first = list.entries[0].performance; first && first->exceeds_a_limit())
    list.nearest_miss = list.entries[0].device;
  return list;
}

void add_batches(ShortlistEntry& entry, const Comparison& comparison) {
  const Question& question = comparison.question();
  for (const BatchResults& results : comparison.batches()) {
    const auto& run = results.alone[entry.candidate];
    if (!run || run->tensor_parallel != entry.tensor_parallel) continue;
    entry.by_batch.push_back(*run);
    const bool allowed = question.free_batch || results.batch == comparison.asked().batch;
    if (allowed && run->meets_limits && question.network().complete &&
        run->throughput > entry.best_throughput) {
      entry.best_batch = results.batch;
      entry.best_throughput = run->throughput;
    }
  }
  std::ranges::sort(entry.by_batch, {}, &Performance::batch);
}

/// The seconds of one chip that are paid for each sample, at its fullest load within the limits.
std::optional<double> paid_chip_s(const ShortlistEntry& entry, const Goal& goal) {
  if (!entry.best_throughput) return std::nullopt;
  const double machine_s = goal.rate ? std::ceil(*goal.rate / *entry.best_throughput) / *goal.rate
                                     : 1 / *entry.best_throughput;
  return real(entry.chips) * machine_s;
}

void add_break_even_prices(Shortlist& list, const Goal& goal) {
  if (list.winners.empty()) return;
  ShortlistEntry& first = list.entries.front();
  const auto first_s = paid_chip_s(first, goal);
  const auto price = goal.prices.find(first.device);
  for (ShortlistEntry& entry : std::span(list.entries).subspan(1)) {
    const auto own_s = paid_chip_s(entry, goal);
    if (!first_s || !own_s) continue;
    const double ratio = *first_s / *own_s;
    entry.break_even_price_ratio = ratio;
    if (price != goal.prices.end()) entry.break_even_price = ratio * price->second;
    if (const auto own = goal.prices.find(entry.device); own != goal.prices.end())
      first.break_even_price =
          std::min(first.break_even_price.value_or(kNever), own->second / ratio);
  }
}

}  // namespace

// Those within the limits come first even if they have no value: a price or watts are missing at
// every batch alike, and that must not look like a missed limit.
std::tuple<int, double, double> run_order(const std::optional<Performance>& run) {
  if (!run) return {3, 0.0, 0.0};
  if (run->exceeds_a_limit()) return {run->fits() ? 1 : 2, run->limit_ratio(), run->time_s};
  const double machines = run->replicas ? real(*run->replicas) : 1 / run->throughput;
  return {0, run->value.value_or(machines * real(run->tensor_parallel)), run->time_s};
}

Shortlist shortlist_of(const Comparison& comparison) {
  Shortlist list = rank_devices(comparison, comparison.ranked_batches());
  const bool ranked_by_energy =
      comparison.goal().objective == Objective::energy && !list.winners.empty();
  for (ShortlistEntry& entry : list.entries) {
    add_batches(entry, comparison);
    if (ranked_by_energy && entry.performance && !entry.performance->value)
      entry.break_even_w = *list.entries[0].performance->value * entry.performance->throughput;
  }
  add_break_even_prices(list, comparison.goal());
  return list;
}

std::vector<std::string> winners_at(const Comparison& comparison,
                                    std::span<const BatchResults> results) {
  return rank_devices(comparison, results).winners;
}

}  // namespace ridgebench::advice
