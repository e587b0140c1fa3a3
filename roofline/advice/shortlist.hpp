#pragma once
#include "roofline/advice/machine.hpp"

namespace ridgebench::advice {

/// The whole network on one device.
struct Entry {
  std::string device;
  DType dtype = DType::f32;
  Provenance provenance = Provenance::measured;
  Count chips = 1;
  /// At its best batch for the objective, or at its nearest to the limits. Absent if it lacks
  /// layers.
  std::optional<Performance> performance{};
  std::vector<Performance> by_batch{};  ///< Every batch at which it runs the whole, rising.
  std::optional<double> memory_bytes{};
  /// The batch of the highest throughput within the limits.
  std::optional<Count> best_batch{};
  std::optional<double> best_throughput{};
  std::optional<std::string> unranked{};
  std::optional<double> break_even_w{};
};

struct Shortlist {
  std::vector<Entry> entries{};        ///< The ranked, then the misses, each the best first.
  std::vector<std::string> winners{};  ///< The first entries: the best, and its ties.
  bool provisional = false;
  std::optional<std::string> nearest_miss{};  ///< If there is no winner.
};

/// The one basis of watts for all rankings of a question.
[[nodiscard]] std::optional<PowerBasis> basis_of(const Question& question);

/// Absent unless the candidate was tried, and runs every layer.
[[nodiscard]] std::optional<Performance> alone(const Question& question, const Trial& trial,
                                               std::size_t candidate,
                                               std::optional<PowerBasis> basis);

/// Ranks each candidate at its best batch; for latency, or if the batch is not free, at the first.
[[nodiscard]] Shortlist shortlist(const Question& question, std::optional<PowerBasis> basis);

/// Who leads at one batch.
struct Lead {
  Count batch = 1;
  std::vector<std::string> winners{};
};

/// For each trial, by rising batch.
[[nodiscard]] std::vector<Lead> leads(const Question& question, std::optional<PowerBasis> basis);

}  // namespace ridgebench::advice
