#pragma once
#include <memory>
#include <span>
#include <vector>

#include "roofline/advice/candidate.hpp"
#include "roofline/advice/goal.hpp"

namespace ridgebench::advice {

struct NetworkAtBatch {
  Count batch = 1;
  std::shared_ptr<const Network> network;
};

/// Which of these devices should run this network?
struct Question {
  Goal goal;
  std::vector<Candidate> candidates{};
  std::vector<NetworkAtBatch> networks{};  ///< The first is at the batch that was asked for.
  bool free_batch = false;                 ///< Whether the advice may name any of the others.
  std::vector<std::string> notes{};        ///< Caveats from opening the workload.

  [[nodiscard]] const Network& network() const { return *networks.front().network; }
  /// How many of its layers are stencils.
  [[nodiscard]] Count stencils() const;
  /// How many of `networks` are ranked. Latency is ranked only at the batch that was asked for.
  [[nodiscard]] std::size_t ranked_batches() const {
    return free_batch && goal.objective != Objective::latency ? networks.size() : 1;
  }
};

/// One run of the network on a candidate. Its result is an estimate for each layer.
struct Trial {
  std::size_t candidate = 0;
  Count batch = 1;
  bool int8 = false;  ///< Otherwise it runs in the goal's dtype or precision.

  auto operator<=>(const Trial&) const = default;
};

/// Whether the devices are compared a second time, in int8.
enum class Int8Comparison : std::uint8_t { made, does_not_apply, too_large };
[[nodiscard]] Int8Comparison int8_comparison(const Question& question);

/// What must be run before `advise` can answer the question.
[[nodiscard]] std::vector<Trial> trials_needed(const Question& question);

}  // namespace ridgebench::advice
