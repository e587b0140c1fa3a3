#pragma once
#include <algorithm>
#include <optional>

#include "roofline/advice/assignment.hpp"
#include "roofline/ranking.hpp"

namespace ridgebench::advice {

/// The share of each limit that is left; negative if it is exceeded, absent if there is none.
struct Headroom {
  std::optional<double> latency{};
  std::optional<double> power{};
  std::optional<double> memory{};
  std::optional<double> ttft{};
  std::optional<double> tpot{};
};

/// One batch on a group of devices, from its input in the host's memory to its output there.
struct Performance {
  Count batch = 1;
  Count tensor_parallel = 1;
  double time_s = 0;      ///< A run's total, and `transfer_s`.
  double dispatch_s = 0;  ///< The part of it in which a device waits for the host.
  double transfer_s = 0;  ///< Copies and changes of precision.
  double throughput = 0;  ///< Samples a second.
  std::optional<double> ttft_s{};
  std::optional<double> tpot_s{};
  std::optional<double> tokens_per_s{};
  std::optional<Count> replicas{};  ///< The machines that the goal's rate takes.
  std::optional<double> energy_j{};
  std::optional<double> cost{};           ///< Of the machine, for this batch.
  std::optional<double> cost_per_hour{};  ///< Of all replicas.
  /// Under a rate, the replicas are paid for even while they are idle.
  std::optional<double> cost_per_million_tokens{};
  std::optional<double> rated_w{};
  std::optional<double> peak_fraction{};
  /// What the objective minimises: seconds a batch, or else a chip's seconds, joules or money a
  /// sample. Under a rate, seconds and money are those of all replicas, busy or not.
  std::optional<double> value{};
  double margin = 0;  ///< The relative error of `value`.
  double time_margin = 0;
  bool validated = false;
  Headroom headroom{};
  bool meets_limits = false;  ///< False too if there is a power limit and its watts are unknown.

  /// Its use of the tightest limit, as a multiple of that limit.
  [[nodiscard]] double limit_ratio() const {
    return 1 - std::min({headroom.latency.value_or(1), headroom.power.value_or(1),
                         headroom.memory.value_or(1), headroom.ttft.value_or(1),
                         headroom.tpot.value_or(1)});
  }
  [[nodiscard]] bool exceeds_a_limit() const { return limit_ratio() > 1; }
  [[nodiscard]] bool too_slow() const { return headroom.latency.value_or(0) < 0; }
  [[nodiscard]] bool over_power() const { return headroom.power.value_or(0) < 0; }
  [[nodiscard]] bool fits() const { return headroom.memory.value_or(0) >= 0; }
  [[nodiscard]] Score score() const { return {value.value_or(kNever), margin, validated}; }
};

}  // namespace ridgebench::advice
