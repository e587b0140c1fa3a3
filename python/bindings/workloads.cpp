#include "models/catalog.hpp"
#include "models/counts.hpp"
#include "models/fusion.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/unlocked.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;

py::dict describe(const Workload& workload) {
  py::list layers;
  for (const Node& node : workload.nodes) {
    const Counts counts = counts_of(node.layer);
    layers.append(py::dict("workload"_a = workload.name, "name"_a = node.name,
                           "layer"_a = to_text(node.layer), "kind"_a = kind_of(node.layer),
                           "count"_a = node.count, "macs"_a = counts.macs, "ops"_a = counts.ops,
                           "inputs"_a = counts.inputs, "weights"_a = counts.weights,
                           "outputs"_a = counts.outputs));
  }
  py::list edges;
  for (const auto& [from, to, elements] : workload.edges)
    edges.append(py::dict("from"_a = from, "to"_a = to, "elements"_a = elements));
  const WorkloadCounts total = counts_of(workload);
  return py::dict("name"_a = workload.name, "layers"_a = layers, "edges"_a = edges,
                  "macs"_a = total.macs, "ops"_a = total.ops, "weights"_a = total.weights,
                  "embedding_weights"_a = total.embedding_weights, "warnings"_a = workload.warnings,
                  "complete"_a = workload.complete);
}

Operation make_operation(std::string name, const std::optional<std::string>& layer,
                         std::vector<std::string> inputs, std::vector<std::string> outputs,
                         const std::optional<std::map<std::string, Count>>& weights,
                         bool per_channel, Count count, std::vector<Count> input_sizes) {
  Operation operation{std::move(name), std::nullopt, std::move(inputs),     std::move(outputs), {},
                      per_channel,     count,        std::move(input_sizes)};
  if (layer) operation.layer = parse_layer(*layer);
  if (weights) {
    for (const auto& [id, elements] : *weights) operation.weights.push_back({id, elements});
  } else if (operation.layer && !operation.outputs.empty()) {
    operation.weights = standalone_node(operation.outputs[0], *operation.layer).weights;
    for (Weight& weight : operation.weights) weight.elements = product({weight.elements, count});
  }
  return operation;
}

}  // namespace

void bind_workloads(py::module_& module) {
  py::class_<Workload>(module, "Workload")
      .def_readwrite("name", &Workload::name)
      .def_readwrite("warnings", &Workload::warnings)
      .def_readwrite("complete", &Workload::complete)
      .def("__len__", [](const Workload& workload) { return workload.nodes.size(); })
      .def("describe", describe)
      .def("append", append)
      .def("qualify_weights", qualify_weights)
      .def("check_totals", [](const Workload& workload) { (void)counts_of(workload); })
      .def("multiply_batch", [](Workload& workload, Count factor) {
        for (Node& node : workload.nodes) node.layer = with_batch_times(node.layer, factor);
        for (Edge& edge : workload.edges) edge.elements = product({edge.elements, factor});
      });
  py::class_<Operation>(module, "Operation")
      .def(py::init(&make_operation), "name"_a, "layer"_a, "inputs"_a, "outputs"_a,
           "weights"_a = py::none(), "per_channel"_a = false, "count"_a = 1,
           "input_sizes"_a = std::vector<Count>{});
  module.def(
      "fuse",
      [](const std::string& name, const std::vector<Operation>& operations,
         const std::vector<std::string>& results) {
        return unlocked([&] { return fuse(name, operations, results); });
      },
      "name"_a, "operations"_a, "results"_a);
  module.def("find_workloads", find_workloads, "text"_a, "batch"_a = py::none());
  module.def("describe_layer", [](std::string_view text) {
    const Layer layer = parse_layer(text);
    const Counts counts = counts_of(layer);
    return py::dict("layer"_a = to_text(layer), "kind"_a = kind_of(layer),
                    "is_grid"_a = is_grid(layer), "inputs"_a = counts.inputs,
                    "outputs"_a = counts.outputs);
  });
  module.def("catalog", [] {
    py::list entries;
    for (const CatalogEntry& entry : catalog()) {
      entries.append(py::dict("name"_a = entry.name, "suite"_a = entry.suite,
                              "description"_a = entry.description, "batch"_a = entry.batch));
    }
    return entries;
  });
}

}  // namespace ridgebench::bindings
