#pragma once
#include "models/graph.hpp"

namespace ridgebench {

/// The size of the layer that grows with the batch. Null for a stencil, which has no batch.
[[nodiscard]] Count* samples_of(Layer& layer);

/// The layer on `factor` times as many samples.
[[nodiscard]] Layer with_batch_times(Layer layer, Count factor);

/// Whether a node that reads and writes these does more work on a larger batch.
[[nodiscard]] bool grows_with_batch(const std::vector<TensorView>& inputs, const Tensor& output);

/// Whether any of its work grows with the batch.
[[nodiscard]] bool has_batch(const Graph& graph);

/// The graph on `factor` times as many samples. Work on constants alone stays as it is.
[[nodiscard]] Graph multiply_batch(Graph graph, Count factor);

}  // namespace ridgebench
