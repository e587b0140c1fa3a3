#include <algorithm>
#include <map>

#include "benches/workload_runner.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/estimates.hpp"
#include "python/bindings/unlocked.hpp"
#include "roofline/advice/candidate.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;
using namespace advice;

/// A workload at one batch.
class WorkloadAtBatch {
 public:
  explicit WorkloadAtBatch(Workload workload)
      : workload_(std::move(workload)), network_(std::make_shared<Network>(network_of(workload_))) {
    std::map<std::tuple<std::string, bool, bool>, std::size_t> firsts;
    std::map<std::string, std::size_t> first_texts;
    for (std::size_t i = 0; i < workload_.nodes.size(); ++i) {
      const std::string& text = network_->layers[i].text;
      const auto [before, after] = neighbours_of(workload_, i);
      same_request_.push_back(firsts.try_emplace({text, before, after}, i).first->second);
      same_layer_.push_back(first_texts.try_emplace(text, i).first->second);
    }
    network_->distinct_layers = std::ssize(firsts);
  }

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] const std::shared_ptr<Network>& network() const { return network_; }

  /// The runner in the dtypes in which the workload, with its transfers, is fastest and fits.
  [[nodiscard]] WorkloadRunner runner_from(const WorkloadRunner& runner,
                                           const Candidate& candidate) const {
    return unlocked_on(runner.backend(), [&] {
      return runner.for_workload(
          workload_, [&](DType dtype) { return dtype_surcharge_s(*network_, candidate, dtype); });
    });
  }

  /// Runs each distinct request once, or only one of several `parts` of them, for `joined`.
  /// `pause` is called between them, and may throw.
  [[nodiscard]] SharedEstimates run(const WorkloadRunner& runner, const Backend& backend,
                                    const py::function& pause, std::size_t part,
                                    std::size_t parts) const {
    constexpr std::size_t kPredictionsBetweenPauses = 256;
    const Device& device = backend.device();
    const bool measured = device.provenance == Provenance::measured;
    // Only an emulator looks at a layer's neighbours.
    const auto& same = device.provenance == Provenance::emulated ? same_request_ : same_layer_;
    Estimates estimates;
    unlocked_on(backend, [&] {
      for (std::size_t i = 0, done = 0; i < same.size(); ++i) {
        if (same[i] < i || i % parts != part) {
          estimates.push_back(same[i] < i ? estimates[same[i]] : nullptr);
          continue;
        }
        if (measured || ++done % kPredictionsBetweenPauses == 0) {
          const py::gil_scoped_acquire acquired;
          pause(workload_.nodes[i].name);
        }
        const Record record = std::move(runner.run(workload_, i).front());
        estimates.push_back(std::make_shared<const Estimate>(estimate_of(record, device)));
      }
    });
    return {std::make_shared<const Estimates>(std::move(estimates))};
  }

 private:
  Workload workload_;
  std::shared_ptr<Network> network_;
  std::vector<std::size_t> same_request_;  ///< For each layer, the first that is alike.
  std::vector<std::size_t> same_layer_;
};

SharedEstimates joined(const std::vector<SharedEstimates>& parts) {
  Estimates estimates = *parts.at(0).estimates;
  for (const SharedEstimates& part : parts) {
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
  py::class_<WorkloadAtBatch>(module, "WorkloadAtBatch")
      .def(py::init<Workload>())
      .def_property_readonly("workload", &WorkloadAtBatch::workload)
      .def_property_readonly("network", &WorkloadAtBatch::network)
      .def("runner_from", &WorkloadAtBatch::runner_from, "runner"_a, "candidate"_a)
      .def("run", &WorkloadAtBatch::run, "runner"_a, "backend"_a, "pause"_a, "part"_a = 0,
           "parts"_a = 1);
  module.def("joined", joined);
  module.def("extrapolate", extrapolate, "one"_a, "two"_a, "batch"_a);
  module.def("graph_of", graph_of);
  module.def("rebuild", rebuild, "name"_a, "layers"_a, "edges"_a, "weights"_a);
}

}  // namespace ridgebench::bindings
