#pragma once
#include <memory>
#include <span>
#include <vector>

#include "roofline/advice/candidate.hpp"
#include "roofline/advice/estimate.hpp"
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
  /// Latency is ranked only at the batch that was asked for.
  [[nodiscard]] bool ranks_other_batches() const {
    return free_batch && goal.objective != Objective::latency;
  }
  /// How many of `networks` are ranked.
  [[nodiscard]] std::size_t ranked_batches() const {
    return ranks_other_batches() ? networks.size() : 1;
  }
};

/// The goal for this network, with what the user left open. A language model, and any network at a
/// given rate, is served at the least cost, or without prices on the fewest chips. That alone would
/// fill the batch until replies crawl, so a language model also gets a limit for each token.
[[nodiscard]] Goal settled_goal(Goal goal, const Network& network, bool free_batch);

/// One run of the network on a candidate. Its result is an estimate for each layer.
struct Trial {
  std::size_t candidate = 0;
  Count batch = 1;
  bool int8 = false;  ///< Otherwise it runs in the goal's dtype or precision.
  Count tensor_parallel = 1;
  std::string runtime{};  ///< Empty for the goal's.

  auto operator<=>(const Trial&) const = default;
};

/// Predictions that depend on the results of others. All three may be called from any thread.
/// Without them, the advice rests on `trials_needed` alone.
struct FurtherTrials {
  /// Null if the workload has no such form. It must live until the advice is made.
  std::function<const Network*(Count batch, Count tensor_parallel)> network{};
  /// Asked again, it should not run again.
  std::function<std::shared_ptr<const Estimates>(const Trial&)> run{};
  /// Calls a task with each number below the first argument, on all cores.
  std::function<void(std::size_t, const std::function<void(std::size_t)>&)> for_each{};
  std::vector<std::string> runtimes{};  ///< Those that the goal's is set against.
};

/// Beyond this, comparing the devices again, in int8 or under other runtimes, multiplies a long
/// wait.
inline constexpr Count kMostDistinctLayers = 2000;

/// Whether the devices are compared a second time, in int8.
enum class Int8Comparison : std::uint8_t { made, does_not_apply, too_large };
[[nodiscard]] Int8Comparison int8_comparison(const Question& question);

/// What must be run before `advise` can answer the question.
[[nodiscard]] std::vector<Trial> trials_needed(const Question& question);

}  // namespace ridgebench::advice
