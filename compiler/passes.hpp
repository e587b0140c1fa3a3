#pragma once
#include "compiler/plan.hpp"
#include "compiler/runtime.hpp"

// The steps of `compile`, in their order. Each has a file of its own.
namespace ridgebench {

/// Replaces each of the runtime's patterns that the graph spells out by one node.
[[nodiscard]] Graph recognise_patterns(Graph graph, const Runtime& runtime);

/// Makes a kernel of each layer that is not an epilogue of the one before.
[[nodiscard]] Plan fuse(Graph graph, const Runtime& runtime);

/// What each of so many chips runs if they share every layer, with the collectives between them as
/// further kernels. Throws InputError if a size does not divide, or too little can be shared.
[[nodiscard]] Plan shard_layers(Plan plan, Count chips, Pass pass);

/// What each of so many chips runs. Throws InputError unless the batch divides evenly.
[[nodiscard]] Plan share_batch(Plan plan, Count chips);

/// Adds each kernel's gradients as further kernels; there is no optimiser step. In a network they
/// follow the last layer in reverse, and none flows into the input. In a list of unconnected
/// layers, each is followed by all of its own.
[[nodiscard]] Plan add_gradients(Plan plan);

/// Marks the operands that pass between kernels.
[[nodiscard]] Plan place_operands(Plan plan);

}  // namespace ridgebench
