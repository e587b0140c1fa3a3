#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "roofline/advice/candidate.hpp"
#include "roofline/advice/estimate.hpp"
#include "roofline/advice/network.hpp"
#include "roofline/ranking.hpp"

// What advice starts from.
namespace ridgebench::advice {

enum class Objective : std::uint8_t { latency, throughput, energy, cost };
constexpr auto names(Objective /*tag*/) {
  return std::array{"latency", "throughput", "energy", "cost"};
}

inline constexpr double kSecondsPerHour = 3600;

struct Goal {
  Objective objective = Objective::latency;
  std::optional<double> max_latency_s{};
  std::optional<double> max_power_w{};
  Count accelerators = 1;  ///< The most chips of one kind in a machine.
  bool mixed = false;      ///< A machine may also hold one of every accelerator.
};

/// The network at one batch, and its layers on each candidate: null for one that was not tried.
struct Trial {
  Count batch = 1;
  std::shared_ptr<const Network> network;
  std::vector<std::shared_ptr<const Estimates>> estimates{};
};

struct Question {
  Goal goal;
  std::vector<Candidate> candidates{};
  std::vector<Trial> trials{};  ///< The first is at the batch that was asked for.
  bool free_batch = false;      ///< Whether a ranking may take any of the others.
  bool complete = true;         ///< False if the network has work that is in no layer.

  /// Those among which the best is sought. Latency is that of the batch that was asked for.
  [[nodiscard]] std::span<const Trial> ranked_trials() const {
    const std::span<const Trial> all = trials;
    return free_batch && goal.objective != Objective::latency ? all : all.first(1);
  }
};

}  // namespace ridgebench::advice
