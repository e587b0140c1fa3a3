#include <algorithm>
#include <map>

#include "backends/registry.hpp"
#include "benches/workload_runner.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/unlocked.hpp"
#include "roofline/advice/fields.hpp"
#include "roofline/advice/padding.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;
using namespace advice;

/// A network's layers on one device, which Python only passes on.
struct Column {
  std::shared_ptr<const Estimates> estimates;
};

Column joined(const std::vector<Column>& parts) {
  Estimates estimates = *parts.at(0).estimates;
  for (const Column& part : parts) {
    std::ranges::transform(estimates, *part.estimates, estimates.begin(),
                           [](const auto& known, const auto& own) { return known ? known : own; });
  }
  return {std::make_shared<const Estimates>(std::move(estimates))};
}

/// A workload at one batch.
class Survey {
 public:
  explicit Survey(Workload workload)
      : workload_(std::move(workload)),
        network_(std::make_shared<const Network>(network_of(workload_))) {
    std::map<std::tuple<std::string, bool, bool>, std::size_t> firsts;
    std::map<std::string, std::size_t> first_texts;
    for (std::size_t i = 0; i < workload_.nodes.size(); ++i) {
      const std::string& text = texts_.emplace_back(to_text(workload_.nodes[i].layer));
      const auto [before, after] = neighbours_of(workload_, i);
      same_request_.push_back(firsts.try_emplace({text, before, after}, i).first->second);
      same_layer_.push_back(first_texts.try_emplace(text, i).first->second);
    }
    distinct_ = firsts.size();
  }

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] const std::shared_ptr<const Network>& network() const { return network_; }
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }
  [[nodiscard]] std::size_t distinct() const { return distinct_; }

  /// The runner in the dtypes in which the workload, with its transfers, is fastest and fits.
  [[nodiscard]] WorkloadRunner runner_from(const WorkloadRunner& runner,
                                           const py::object& stored_candidate) const {
    const auto candidate = from_python<Candidate>(stored_candidate, "candidate");
    return unlocked_on(runner.backend(), [&] {
      return runner.for_workload(
          workload_, [&](DType dtype) { return surcharge_of(*network_, candidate, dtype); });
    });
  }

  /// Runs each distinct request once, or only one of several `parts` of them, for `joined`.
  /// `pause` is called between them, and may throw.
  [[nodiscard]] Column run(const WorkloadRunner& runner, const Backend& backend,
                           const py::function& pause, std::size_t part, std::size_t parts) const {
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

  /// From a stored record for each layer. The same object in several places is read once.
  [[nodiscard]] Column read(const py::list& records, const py::object& stored_device) const {
    if (records.size() != texts_.size()) throw std::invalid_argument("one record for each layer");
    const auto device = from_python<Device>(stored_device, "device");
    std::map<PyObject*, std::shared_ptr<const Estimate>> known;
    Estimates estimates;
    for (const py::handle record : records) {
      auto& estimate = known[record.ptr()];
      if (!estimate) {
        estimate = std::make_shared<const Estimate>(
            estimate_of(from_python<Record>(record, "record"), device));
      }
      estimates.push_back(estimate);
    }
    return {std::make_shared<const Estimates>(std::move(estimates))};
  }

 private:
  Workload workload_;
  std::shared_ptr<const Network> network_;
  std::vector<std::string> texts_;
  std::vector<std::size_t> same_request_;  ///< For each layer, the first that is alike.
  std::vector<std::size_t> same_layer_;
  std::size_t distinct_ = 0;
};

using Trials = std::vector<std::tuple<Count, const Survey*, std::vector<std::optional<Column>>>>;

Question make_question(const py::object& goal, const py::object& candidates, const Trials& trials,
                       bool free_batch) {
  Question question{.goal = from_python<Goal>(goal, "goal"),
                    .candidates = from_python<std::vector<Candidate>>(candidates, "devices"),
                    .free_batch = free_batch,
                    .complete = std::get<1>(trials.at(0))->workload().complete};
  for (const auto& [batch, survey, columns] : trials) {
    Trial& trial = question.trials.emplace_back(Trial{batch, survey->network()});
    for (std::size_t i = 0; i < question.candidates.size(); ++i) {
      const auto& own = trial.estimates.emplace_back(columns.at(i).value_or(Column{}).estimates);
      if (own && own->size() != trial.network->steps.size())
        throw std::invalid_argument("a column is of another survey");
    }
  }
  return question;
}

/// Binds a function of a question and its basis of watts.
template <auto function>
py::object answer(const Question& question) {
  return to_python(unlocked([&] { return function(question, basis_of(question)); }));
}

py::dict single_device_times(const Question& question) {
  py::dict times;
  for (std::size_t i = 0; i < question.candidates.size(); ++i) {
    const auto run = alone(question, question.trials.front(), i, std::nullopt);
    const bool whole = question.complete && run && run->headroom.memory.value_or(0) >= 0;
    times[py::str(question.candidates[i].device.name)] =
        whole ? std::optional(run->time_s) : std::nullopt;
  }
  return times;
}

/// The built-in devices that can be bought, and that need not be here to be timed.
std::vector<std::string> predicted_chips() {
  std::vector<std::string> names;
  for (const DeviceEntry& entry : device_entries()) {
    if (entry.device.provenance != Provenance::measured && entry.device.device_class != "core")
      names.push_back(entry.device.name);
  }
  return names;
}

py::list overhangs_of(const std::string& layer, const py::object& stored_device) {
  py::list found;
  const auto array = array_of(from_python<Device>(stored_device, "device"));
  if (!array) return found;
  for (const Overhang& each : overhangs(parse_layer(layer), array->width)) {
    found.append(py::dict("key"_a = each.key, "size"_a = each.size, "trimmed"_a = each.trimmed,
                          "padded"_a = each.padded, "width"_a = array->width,
                          "unit"_a = array->noun, "trimmed_layer"_a = to_text(each.layer)));
  }
  return found;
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

void bind_advice(py::module_& module) {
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
  py::class_<Question>(module, "Question")
      .def(py::init(&make_question), "goal"_a, "candidates"_a, "trials"_a, "free_batch"_a)
      .def("power_basis", [](const Question& own) { return to_python(basis_of(own)); })
      .def("single_device_times", single_device_times)
      .def("shortlist", answer<shortlist>)
      .def("leads", answer<leads>)
      .def("contests", answer<contests>)
      .def("plan", answer<plan>)
      .def("plan_at_best_batch", answer<plan_at_best_batch>)
      .def("assumed_links", [](const Question& own) {
        py::list names;
        for (const Candidate& each : own.candidates) {
          if (link_is_assumed(each)) names.append(each.device.name);
        }
        return names;
      });
  module.def("predicted_chips", predicted_chips);
  module.def("extrapolate", extrapolate, "one"_a, "two"_a, "batch"_a);
  module.def("overhangs", overhangs_of, "layer"_a, "device"_a);
  module.def("graph_of", graph_of);
  module.def("rebuild", rebuild, "name"_a, "layers"_a, "edges"_a, "weights"_a);
}

}  // namespace ridgebench::bindings
