#include "roofline/advice/shortlist.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "roofline/advice/device_group.hpp"

namespace ridgebench::advice {
namespace {

/// Sorts devices: the ranked by their value, then those that exceed a limit by how far, then those
/// that lack a price or watts, and last those that lack layers.
auto device_order(const std::optional<Performance>& run) {
  if (!run) return std::tuple(4, 0.0, 0.0);
  if (run->meets_limits) return std::tuple(run->value ? 0 : 2, run->value.value_or(0), run->time_s);
  return std::tuple(run->exceeds_a_limit() ? 1 : 3, run->limit_ratio(), run->time_s);
}

/// Sorts one device's batches. Those within the limits come first even if they have no value: a
/// price or watts are missing at every batch alike, and that must not look like a missed limit.
auto batch_order(const std::optional<Performance>& run) {
  if (!run) return std::tuple(2, 0.0, 0.0);
  if (run->exceeds_a_limit()) return std::tuple(1, run->limit_ratio(), run->time_s);
  return std::tuple(0, run->value.value_or(1 / run->throughput), run->time_s);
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
  if (run.meets_limits && run.value) return std::nullopt;
  if (run.meets_limits && question.goal.objective == Objective::cost)
    return "no price; --price gives one";
  return run.rated_w ? "watts on another basis; --tdp gives a common one"
                     : "no known watts; --tdp gives them";
}

ShortlistEntry entry_of(const Comparison& comparison, std::span<const BatchResults> batches,
                        std::size_t index) {
  const BatchResults& best = *std::ranges::min_element(
      batches, {}, [&](const BatchResults& each) { return batch_order(each.alone[index]); });
  const DeviceGroup group(comparison, best, {index});
  const Device& device = comparison.candidate(index).device;
  const auto& run = best.alone[index];
  return {.candidate = index,
          .device = device.name,
          .dtype = group.dtype(0),
          .provenance = device.provenance,
          .performance = run,
          .memory_bytes = group.held_bytes(Assignment(best.network->layers.size()), 0),
          .unranked = run ? why_unranked(comparison.question(), *run)
                          : why_not_whole(*best.estimates[index])};
}

/// Every entrant must have estimates at the first of `batches`.
Shortlist rank_devices(const Comparison& comparison, std::span<const BatchResults> batches) {
  Shortlist list;
  for (const std::size_t index : comparison.entrants())
    list.entries.push_back(entry_of(comparison, batches, index));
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
    if (!run) continue;
    entry.by_batch.push_back(*run);
    const bool allowed = question.free_batch || &results == &comparison.asked();
    if (allowed && run->meets_limits && question.network().complete &&
        run->throughput > entry.best_throughput) {
      entry.best_batch = results.batch;
      entry.best_throughput = run->throughput;
    }
  }
  std::ranges::sort(entry.by_batch, {}, &Performance::batch);
}

}  // namespace

Shortlist shortlist_of(const Comparison& comparison) {
  Shortlist list = rank_devices(comparison, comparison.ranked_batches());
  const bool ranked_by_energy =
      comparison.goal().objective == Objective::energy && !list.winners.empty();
  for (ShortlistEntry& entry : list.entries) {
    add_batches(entry, comparison);
    if (ranked_by_energy && entry.performance && !entry.performance->value)
      entry.break_even_w = *list.entries[0].performance->value * entry.performance->throughput;
  }
  return list;
}

std::vector<std::string> winners_at(const Comparison& comparison, const BatchResults& results) {
  return rank_devices(comparison, {&results, 1}).winners;
}

}  // namespace ridgebench::advice
