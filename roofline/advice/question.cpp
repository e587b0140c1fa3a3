#include "roofline/advice/question.hpp"

#include <algorithm>

namespace ridgebench::advice {

Count Question::stencils() const {
  return std::ranges::count_if(network().layers,
                               [](const NetworkLayer& each) { return is_grid(each.layer); });
}

Goal settled_goal(Goal goal, const Network& network, bool free_batch) {
  constexpr double kReadingSpeedTpotS = 0.1;  // Ten tokens a second keep ahead of a reader.
  if (!network.generation) goal.max_ttft_s = goal.max_tpot_s = std::nullopt;
  if (!goal.default_objective || (!network.generation && !goal.rate)) return goal;
  goal.objective = goal.prices.empty() ? Objective::throughput : Objective::cost;
  goal.default_tpot = network.generation && network.generation->output_len > 1 && free_batch &&
                      !goal.max_tpot_s && !goal.max_latency_s;
  if (goal.default_tpot) goal.max_tpot_s = kReadingSpeedTpotS;
  return goal;
}

Int8Comparison int8_comparison(const Question& question) {
  const Goal& goal = question.goal;
  const Network& network = question.network();
  const auto is_narrow = [](std::optional<DType> dtype) {
    return dtype && element_bytes(*dtype) < 2;
  };
  const bool quantised =
      network.quantised || is_narrow(goal.dtype) || goal.weights || goal.precision == 8;
  if (goal.takes_any_dtype() || quantised || question.stencils() > 0 || !network.complete)
    return Int8Comparison::does_not_apply;
  return network.distinct_layers > kMostDistinctLayers ? Int8Comparison::too_large
                                                       : Int8Comparison::made;
}

std::vector<Trial> trials_needed(const Question& question) {
  const Network& network = question.network();
  std::vector<Trial> trials;
  const auto add = [&](std::size_t batches, bool int8) {
    for (std::size_t i = 0; i < batches; ++i) {
      for (std::size_t index = 0; index < question.candidates.size(); ++index) {
        const Candidate& candidate = question.candidates[index];
        // Timing real hardware is slow, so it runs only the batch that was asked for.
        const bool too_slow = i > 0 && candidate.device.provenance == Provenance::measured;
        if (!candidate.stored && !too_slow && (candidate.has_int8 || !int8))
          trials.push_back({index, question.networks[i].batch, int8, network.tensor_parallel});
      }
    }
  };
  const bool searched = network.generation.has_value();  // Its batches are further trials.
  add(searched ? 1 : question.networks.size(), false);
  if (int8_comparison(question) == Int8Comparison::made)
    add(searched ? 1 : question.ranked_batches(), true);
  return trials;
}

}  // namespace ridgebench::advice
