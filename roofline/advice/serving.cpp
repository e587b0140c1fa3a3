#include "roofline/advice/serving.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "roofline/advice/shortlist.hpp"

namespace ridgebench::advice {
namespace {

/// Those that are worth telling apart, between two that are left out: four to each doubling.
std::vector<Count> batches_between(Count low, Count high) {
  std::vector<Count> batches;
  for (std::uint64_t batch = 1; std::cmp_less(batch, high);
       batch += std::max<std::uint64_t>(1, std::bit_floor(batch) / 4)) {
    if (std::cmp_greater(batch, low)) batches.push_back(static_cast<Count>(batch));
  }
  return batches;
}

/// By chips and batch.
using Tried = std::map<std::pair<Count, Count>, BatchResults>;

/// The search on one candidate. Memory and the time of a token grow with the batch, so the largest
/// batch within the limits is found by bisection, and what does not fit is never predicted.
class MachineSearch {
 public:
  MachineSearch(const Comparison& start, const FurtherTrials& further, std::size_t candidate,
                bool int8)
      : start_(start), further_(further), candidate_(candidate), int8_(int8) {}

  [[nodiscard]] Tried run() && {
    const auto& estimates = start_.asked().estimates[candidate_];
    if (!start_.candidate(candidate_).predicts() || !start_.asked().alone[candidate_] ||
        !estimates->formats)
      return {};
    formats_ = *estimates->formats;
    choose_chips();
    if (!within_limits(best_) || !start_.question().free_batch) return std::move(tried_);
    if (!start_.question().ranks_other_batches()) fill_batch(best_->tensor_parallel);
    if (best_->replicas) shrink_batch();
    return std::move(tried_);
  }

 private:
  static bool within_limits(const std::optional<Performance>& run) {
    return run && !run->exceeds_a_limit();
  }

  void choose_chips() {
    const Goal& goal = start_.goal();
    for (const Network* machine : machines_of(start_, further_, candidate_)) {
      const Count chips = machine->tensor_parallel;
      const bool may_stop = goal.objective != Objective::latency && within_limits(best_);
      if (may_stop && best_->replicas == 1 && goal.objective != Objective::energy) return;
      if (start_.question().ranks_other_batches()) {
        fill_batch(chips);
      } else {
        predict(chips, start_.asked().batch);
      }
      // Chips add room for a larger batch, and time in collectives. Once twice as many do not pay,
      // still more do not.
      if (may_stop && chips >= 2 * best_->tensor_parallel) return;
    }
  }

  /// Tries the largest batch within the limits.
  void fill_batch(Count chips) {
    const auto keeps_limits = [&](Count batch) { return within_limits(predict(chips, batch)); };
    const auto* missed = std::ranges::find_if_not(kCommonBatches, keeps_limits);
    if (missed == kCommonBatches.begin() || missed == kCommonBatches.end()) return;
    bisect(*(missed - 1), *missed, keeps_limits);
  }

  /// Tries the smallest batch at which the same replicas keep up. A server runs at that one.
  void shrink_batch() {
    const Performance full = *best_;
    bisect(full.batch / 4, full.batch, [&](Count batch) {
      const auto run = predict(full.tensor_parallel, batch);
      return !run || run->replicas > full.replicas;
    });
  }

  /// Calls `holds` on both sides of the batch from which on it is false.
  static void bisect(Count low, Count high, const auto& holds) {
    const std::vector<Count> batches = batches_between(low, high);
    (void)std::ranges::partition_point(batches, holds);
  }

  /// Absent if it does not fit, or cannot run.
  std::optional<Performance> predict(Count chips, Count batch) {
    auto found = tried_.find({chips, batch});
    if (found == tried_.end()) {
      const Network* network = further_.network(batch, chips);
      if (network == nullptr ||
          memory_in(*network, formats_).peak() > start_.candidate(candidate_).capacity_bytes())
        return std::nullopt;
      const Trial trial{candidate_, batch, int8_, chips};
      found = tried_.emplace(std::pair(chips, batch), start_.try_further(further_, trial, *network))
                  .first;
    }
    const auto& run = found->second.alone[candidate_];
    const bool ranked = start_.question().ranks_other_batches() || batch == start_.asked().batch;
    if (ranked && run_order(run) < run_order(best_)) best_ = run;
    return run;
  }

  const Comparison& start_;
  const FurtherTrials& further_;
  std::size_t candidate_;
  bool int8_;
  FormatChoice formats_;
  Tried tried_;
  std::optional<Performance> best_;
};

}  // namespace

Comparison search_machines(const Comparison& start, const FurtherTrials& further,
                           std::span<const std::size_t> candidates, bool int8) {
  std::vector<Tried> tried(candidates.size());
  further.for_each(candidates.size(), [&](std::size_t i) {
    tried[i] = MachineSearch(start, further, candidates[i], int8).run();
  });
  Tried merged;
  for (const BatchResults& results : start.batches())
    merged.emplace(std::pair(results.network->tensor_parallel, results.batch), results);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    for (const auto& [key, results] : tried[i]) {
      merged.try_emplace(key, results).first->second.estimates[candidates[i]] =
          results.estimates[candidates[i]];
    }
  }
  std::vector<BatchResults> batches;
  for (auto& [key, results] : merged) batches.push_back(std::move(results));
  std::ranges::stable_partition(
      batches, [&](const BatchResults& each) { return each.batch == start.asked().batch; });
  return {start.question(), std::move(batches)};
}

}  // namespace ridgebench::advice
