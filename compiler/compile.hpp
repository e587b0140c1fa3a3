#pragma once
#include "compiler/plan.hpp"
#include "compiler/runtime.hpp"

namespace ridgebench {

struct CompileOptions {
  Pass pass = Pass::forward;
  Count chips = 1;            ///< They share the batch, and each has a copy of the weights.
  Count tensor_parallel = 1;  ///< Each of those is so many chips, which share every layer.
};

/// Runs the passes of `passes.hpp`. Throws InputError if the chips cannot share the batch or the
/// layers, or a total overflows.
[[nodiscard]] Plan compile(Graph graph, const Runtime& runtime, CompileOptions options = {});

}  // namespace ridgebench
