#pragma once
#include <span>
#include <vector>

#include "compiler/precision.hpp"

// What one chip holds while a plan runs. Runs and advice both count by this one rule.
namespace ridgebench {

/// Held from the first kernel to the last: weights, a KV cache, or the weights' gradients.
struct Resident {
  double elements = 0;
  std::size_t node = 0;                             ///< The first that uses it.
  DType Precision::* format = &Precision::weights;  ///< Which of that node's formats it has.
  Storage storage{};
};

/// Activations, held while nodes `first` to `last` run, in the format of the first one's.
struct LiveRange {
  double elements = 0;
  std::size_t first = 0;
  std::size_t last = 0;
};

/// In elements, so that one serves every device.
struct MemoryPlan {
  std::vector<Resident> resident{};
  std::vector<std::vector<std::size_t>> resident_of{};  ///< The entries that each node uses.
  std::vector<LiveRange> activations{};
};

[[nodiscard]] MemoryPlan plan_memory(const Plan& plan);

/// In bytes.
struct MemoryUse {
  std::vector<double> resident{};  ///< As `MemoryPlan::resident`.
  std::vector<double> live{};      ///< The activations while each node runs.

  [[nodiscard]] double all_resident() const;
  [[nodiscard]] double peak() const;
};

/// `precisions` has one for each node.
[[nodiscard]] MemoryUse memory_use(const MemoryPlan& memory, std::span<const Precision> precisions);

/// The inputs of a node that no tensor stands for, as those of a layer on its own: all that it
/// reads but its cache. Absent if it reads an input or an activation, or is a gradient.
[[nodiscard]] std::optional<Count> unnamed_inputs(const Plan& plan, const PlanNode& node);

}  // namespace ridgebench
