#pragma once
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "compiler/plan.hpp"

// A plan's tensors as results.json keeps them, in a workload's `graph`. Its layers are in the
// records.
namespace ridgebench {

/// What the source says of one layer's formats. See `OwnFormats`.
struct StoredFormats {
  Count layer = 0;
  std::optional<DType> math{};
  std::optional<DType> weights{};
  std::optional<double> weight_bytes{};  ///< As `Tensor::stored_width`.
  bool stays_wide = false;
  std::optional<DType> kv_cache{};
};

struct StoredGraph {
  std::vector<std::array<Count, 3>> edges{};    ///< From layer, to layer, elements.
  std::vector<std::array<Count, 3>> weights{};  ///< Layer, number of the tensor, elements.
  /// KV caches, as the weights. Absent in files from before they were stored.
  std::optional<std::vector<std::array<Count, 3>>> caches{};
  std::vector<std::array<Count, 3>> inputs{};   ///< The network's inputs, as the weights.
  std::vector<std::array<Count, 3>> outputs{};  ///< Its outputs, by the layer that makes each.
  std::vector<StoredFormats> formats{};         ///< Only of the layers that have any.
  std::optional<Count> parameters{};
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
