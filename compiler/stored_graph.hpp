#pragma once
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "compiler/plan.hpp"

// A plan's tensors as results.json keeps them, in a workload's `graph`. Its layers are in the
// records.
namespace ridgebench {

struct StoredGraph {
  std::vector<std::array<Count, 3>> edges{};    ///< From layer, to layer, elements.
  std::vector<std::array<Count, 3>> weights{};  ///< Layer, number of the tensor, elements.
  /// KV caches, as the weights. Absent in files from before they were stored.
  std::optional<std::vector<std::array<Count, 3>>> caches{};
};

struct StoredLayer {
  std::string name;
  Layer layer;
  Count count = 1;
};

[[nodiscard]] StoredGraph store(const Plan& plan);

/// Without `stored`, the layers are unconnected and have weights of their own. Throws InputError
/// for an entry that does not fit the layers.
[[nodiscard]] Graph restore(const std::string& name, const std::vector<StoredLayer>& layers,
                            const std::optional<StoredGraph>& stored);

}  // namespace ridgebench
