#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/plan.hpp"

namespace ridgebench {

/// A network as the C++ library's users see it: the kernels of its forward pass under the default
/// runtime, to run one at a time.
struct Workload {
  std::string name;
  std::vector<PlanNode> nodes{};
  std::vector<Tensor> tensors{};  ///< Those that the nodes name.
};

/// For a catalog name, a suite or a layer's text form, as `find_graphs` takes them.
[[nodiscard]] std::vector<Workload> find_workloads(std::string_view text,
                                                   std::optional<Count> batch = std::nullopt);

}  // namespace ridgebench
