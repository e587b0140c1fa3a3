#pragma once
#include <limits>
#include <optional>
#include <vector>

#include "roofline/advice/network.hpp"

namespace ridgebench::advice {

// Assigns each layer to a site, which is one chip of a group. Costs are in any one unit.

inline constexpr double kNever = std::numeric_limits<double>::infinity();
inline constexpr std::size_t kMostSites = 27;

struct SiteCosts {
  std::vector<double> layers;  ///< For all executions of each layer; kNever if it cannot run here.
  MemoryUse memory{};          ///< In the formats that this site runs in.
  double capacity_bytes = kNever;
  /// For each layer, the previous one of its kernel here, or else itself. Empty if none is fused.
  /// The kernel's cost stands for all its layers, so the site runs all of them or none.
  std::vector<std::size_t> bonds{};

  [[nodiscard]] std::size_t bond_of(std::size_t layer) const {
    return bonds.empty() ? layer : bonds[layer];
  }
};

/// From the layer whose kernel does each one's work, to `SiteCosts::bonds`.
[[nodiscard]] std::vector<std::size_t> bonds_of(const std::vector<std::size_t>& hosts);

/// What it costs to copy a tensor.
struct TransferCost {
  double fixed = 0;
  double per_element = 0;

  [[nodiscard]] double of(double elements) const { return fixed + per_element * elements; }
  /// For the layer's output, every time that it runs.
  [[nodiscard]] double of_output(const NetworkLayer& layer) const {
    return real(layer.count) * of(layer.sent);
  }
};

struct CostTable {
  std::vector<SiteCosts> sites;
  std::vector<std::vector<TransferCost>> transfers;  ///< [from][to]
};

/// A site for each layer.
using Assignment = std::vector<std::size_t>;

/// A layer's output goes once to each other site that reads it, every time the layer runs.
struct Crossing {
  std::size_t layer = 0;
  std::size_t to = 0;
  auto operator<=>(const Crossing&) const = default;
};
[[nodiscard]] std::vector<Crossing> crossings(const Network& network, const Assignment& sites);

/// What a site must hold: its layers' resident tensors and their peak of activations.
[[nodiscard]] double held_bytes(const Network& network, const MemoryUse& memory,
                                const Assignment& sites, std::size_t site);

struct SearchResult {
  std::optional<Assignment> sites;  ///< Absent if none was found.
  bool exact = true;                ///< The search dropped nothing that could have been better.
};

/// The cheapest assignment that fits every memory, cuts no kernel and costs less than `to_beat`.
/// The search is exact on a chain, unless a long one overfills a memory, and on any graph with few
/// tensors live at once. Otherwise its result is a local optimum, and no worse than any one site.
[[nodiscard]] SearchResult cheapest_assignment(const Network& network, const CostTable& costs,
                                               double to_beat = kNever);

}  // namespace ridgebench::advice
