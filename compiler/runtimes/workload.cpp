#include "compiler/workload.hpp"

#include "compiler/compile.hpp"
#include "models/catalog.hpp"

namespace ridgebench {

std::vector<Workload> find_workloads(std::string_view text, std::optional<Count> batch) {
  std::vector<Workload> workloads;
  for (Graph& graph : find_graphs(text, batch)) {
    Plan plan = compile(std::move(graph), find_runtime(kDefaultRuntime));
    workloads.push_back({std::move(plan.name), std::move(plan.nodes), std::move(plan.tensors)});
  }
  return workloads;
}

}  // namespace ridgebench
