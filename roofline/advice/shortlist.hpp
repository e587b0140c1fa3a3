#pragma once
#include <tuple>

#include "roofline/advice/misfits.hpp"

namespace ridgebench::advice {

/// The whole network on one device, or on several of its chips that share each layer.
struct ShortlistEntry {
  std::size_t candidate = 0;
  std::string device;
  DType dtype = DType::f32;
  Provenance provenance = Provenance::measured;
  Count chips = 1;
  Count tensor_parallel = 1;
  std::string runtime{};
  /// At its best batch for the objective, or at the one nearest to the limits. Absent if the
  /// device cannot run some layer.
  std::optional<Performance> performance{};
  std::vector<Performance> by_batch{};  ///< At every batch at which it runs all layers, rising.
  std::optional<double> memory_bytes{};
  /// The batch of the highest throughput within the limits.
  std::optional<Count> best_batch{};
  std::optional<double> best_throughput{};
  std::optional<std::string> unranked{};  ///< Why it has no rank.
  /// If its watts are unknown: those at which its energy would equal the winner's.
  std::optional<double> break_even_w{};
  /// The price of one of its chips at which a sample costs as much as on the first entry: as a
  /// multiple of that one's price, and in money. The first entry's is where it loses its lead.
  std::optional<double> break_even_price_ratio{};
  std::optional<double> break_even_price{};
  std::vector<Misfit> misfits{};  ///< One chip and the largest machine, where they are too small.
};

struct Shortlist {
  std::vector<ShortlistEntry> entries{};  ///< The ranked, then the misses, each the best first.
  std::vector<std::string> winners{};     ///< The first entries: the best, and its ties.
  bool provisional = false;
  std::optional<std::string> nearest_miss{};  ///< If there is no winner.
};

/// Ranks the single devices, each at the best of the ranked batches.
[[nodiscard]] Shortlist shortlist_of(const Comparison& comparison);

/// The best single device in these results, and those that tie with it.
[[nodiscard]] std::vector<std::string> winners_at(const Comparison& comparison,
                                                  std::span<const BatchResults> results);

/// Sorts one device's batches and machines, the best first.
[[nodiscard]] std::tuple<int, double, double> run_order(const std::optional<Performance>& run);

}  // namespace ridgebench::advice
