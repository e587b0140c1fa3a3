#include "python/bindings/trials.hpp"

#include <algorithm>

namespace ridgebench::bindings {
namespace {

using namespace py::literals;
using namespace advice;

Column joined(const std::vector<Column>& parts) {
  Estimates estimates = *parts.at(0).estimates;
  for (const Column& part : parts) {
    std::ranges::transform(estimates, *part.estimates, estimates.begin(),
                           [](const auto& known, const auto& own) { return known ? known : own; });
  }
  return {std::make_shared<const Estimates>(std::move(estimates))};
}

py::dict graph_of(const Workload& workload) {
  py::list edges;
  for (const auto& [from, to, elements] : workload.edges)
    edges.append(py::cast(std::array{static_cast<Count>(from), static_cast<Count>(to), elements}));
  py::list weights;
  std::map<std::string_view, Count> ids;
  for (Count i = 0; i < std::ssize(workload.nodes); ++i) {
    for (const auto& [id, elements] : workload.nodes[i].weights) {
      weights.append(
          py::cast(std::array{i, ids.try_emplace(id, std::ssize(ids)).first->second, elements}));
    }
  }
  return py::dict("edges"_a = edges, "weights"_a = weights);
}

using Triples = std::vector<std::array<Count, 3>>;

/// The inverse of `graph_of`. Without `weights`, each layer has its own.
Workload rebuild(std::string name,
                 const std::vector<std::tuple<std::string, std::string, Count>>& layers,
                 const Triples& edges, const std::optional<Triples>& weights) {
  Workload workload{.name = std::move(name)};
  for (const auto& [own_name, text, count] : layers) {
    Node node = standalone_node(std::to_string(workload.nodes.size()), parse_layer(text));
    node.name = own_name;
    node.count = count;
    if (weights) node.weights.clear();
    workload.nodes.push_back(std::move(node));
  }
  for (const auto& [from, to, elements] : edges)
    workload.edges.push_back(
        {static_cast<std::size_t>(from), static_cast<std::size_t>(to), elements});
  std::ranges::stable_sort(workload.edges, {}, &Edge::to);
  for (const auto& [node, id, elements] : weights.value_or(Triples{})) {
    if (node < 0 || node >= std::ssize(layers) || elements < 0)
      throw InputError(concat(workload.name, ": no layer ", node, " has ", elements, " weights"));
    workload.nodes[node].weights.push_back({std::to_string(id), elements});
  }
  return workload;
}

}  // namespace

void bind_trials(py::module_& module) {
  py::class_<Column>(module, "Column")
      .def_static("joined", joined)
      .def("times",
           [](const Column& column) {
             py::list times;
             for (const auto& estimate : *column.estimates) times.append(estimate->time_s);
             return times;
           })
      .def("why", [](const Column& column, std::size_t i) { return column.estimates->at(i)->why; })
      .def("failures", [](const Column& column) {
        py::dict failures;
        for (std::size_t i = 0; i < column.estimates->size(); ++i) {
          if (const auto& own = (*column.estimates)[i]; own->failed)
            failures[py::int_(i)] = own->why;
        }
        return failures;
      });
  py::class_<Survey>(module, "Survey")
      .def(py::init<Workload>())
      .def_property_readonly("workload", &Survey::workload)
      .def_property_readonly("layers", &Survey::texts)
      .def_property_readonly("distinct", &Survey::distinct)
      .def("runner_from", &Survey::runner_from, "runner"_a, "candidate"_a)
      .def("run", &Survey::run, "runner"_a, "backend"_a, "pause"_a, "part"_a = 0, "parts"_a = 1)
      .def("read", &Survey::read, "records"_a, "device"_a);
  module.def("extrapolate", extrapolate, "one"_a, "two"_a, "batch"_a);
  module.def("graph_of", graph_of);
  module.def("rebuild", rebuild, "name"_a, "layers"_a, "edges"_a, "weights"_a);
}

}  // namespace ridgebench::bindings
