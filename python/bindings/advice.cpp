#include <pybind11/functional.h>

#include "backends/registry.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/estimates.hpp"
#include "python/bindings/unlocked.hpp"
#include "roofline/advice/batches.hpp"
#include "roofline/advice/default_devices.hpp"
#include "roofline/advice/fields.hpp"
#include "roofline/advice/stored.hpp"

/// A dict that keeps the order.
template <class Value>
struct pybind11::detail::type_caster<ridgebench::advice::ByName<Value>>
    : map_caster<ridgebench::advice::ByName<Value>, std::string, Value> {};

namespace ridgebench::bindings {
namespace {

using namespace py::literals;
using namespace advice;

using Predictor = std::function<std::optional<double>(std::string, std::string_view)>;

Candidate live_candidate(const py::object& fields, const Predictor& predict) {
  auto candidate = from_python<Candidate>(fields, "candidate");
  candidate.predict_s = [predict](const std::string& layer, DType dtype) {
    return predict(layer, name_of(dtype));
  };
  return candidate;
}

Candidate stored_candidate(const py::object& fields, const py::object& records, std::string cache) {
  auto candidate = from_python<Candidate>(fields, "candidate");
  candidate.stored = std::make_shared<const StoredRecords>(
      from_python<std::vector<Record>>(records, "records"), std::move(cache));
  return candidate;
}

Question make_question(const py::object& goal, std::vector<Candidate> candidates,
                       const std::vector<std::pair<Count, std::shared_ptr<Network>>>& networks,
                       bool free_batch, std::vector<std::string> notes) {
  Question question{{}, std::move(candidates), {}, free_batch, std::move(notes)};
  for (const auto& [batch, network] : networks) question.networks.push_back({batch, network});
  question.goal = settled_goal(from_python<Goal>(goal, "goal"), question.network(), free_batch);
  return question;
}

py::tuple trial_tuple(const Trial& trial) {
  return py::make_tuple(trial.candidate, trial.batch, trial.int8, trial.tensor_parallel,
                        trial.runtime);
}

/// Calls the methods of `ridgebench.advice.trials.Trials`, which must outlive it.
FurtherTrials further_trials(py::handle trials) {
  const auto network = [trials](Count batch, Count tensor_parallel) {
    const py::gil_scoped_acquire locked;
    return trials.attr("network")(batch, tensor_parallel).cast<const Network*>();
  };
  const auto run = [trials](const Trial& trial) {
    const py::gil_scoped_acquire locked;
    return trials.attr("run")(trial_tuple(trial)).cast<SharedEstimates>().estimates;
  };
  const auto for_each = [trials](std::size_t count, const std::function<void(std::size_t)>& task) {
    const py::gil_scoped_acquire locked;
    trials.attr("for_each")(count, py::cpp_function([&](std::size_t i) { task(i); },
                                                    py::call_guard<py::gil_scoped_release>()));
  };
  return {network, run, for_each, trials.attr("runtimes").cast<std::vector<std::string>>()};
}

py::list trial_tuples(const Question& question) {
  py::list trials;
  for (const Trial& trial : trials_needed(question)) trials.append(trial_tuple(trial));
  return trials;
}

py::object advice_dict(const Question& question, const std::vector<SharedEstimates>& results,
                       const py::object& trials) {
  const FurtherTrials further = further_trials(trials);
  std::vector<std::shared_ptr<const Estimates>> estimates(results.size());
  std::ranges::transform(results, estimates.begin(), &SharedEstimates::estimates);
  return to_python(unlocked([&] { return advise(question, estimates, further); }));
}

auto default_device_names(bool with_built_in, const std::vector<Candidate>& stored,
                          const std::vector<std::shared_ptr<Network>>& networks, bool historic) {
  std::vector<Device> built_in;
  if (with_built_in) {
    for (const DeviceEntry& entry : device_entries()) built_in.push_back(entry.device);
  }
  const std::vector<std::shared_ptr<const Network>> constant(networks.begin(), networks.end());
  const DefaultDevices found = default_devices(built_in, stored, constant, historic);
  return std::pair(found.names, found.warnings);
}

}  // namespace

void bind_advice(py::module_& module) {
  const py::class_<SharedEstimates> estimates(module, "Estimates");
  py::class_<Network, std::shared_ptr<Network>>(module, "Network")
      .def_readonly("name", &Network::name)
      .def_property_readonly("writes_tokens",
                             [](const Network& network) { return network.generation.has_value(); })
      .def_readonly("distinct_layers", &Network::distinct_layers)
      .def_property_readonly("layers", [](const Network& network) {
        py::list texts;
        for (const NetworkLayer& layer : network.layers) texts.append(layer.text);
        return texts;
      });
  py::class_<Candidate>(module, "Candidate")
      .def_static("live", live_candidate, "fields"_a, "predict"_a)
      .def_static("stored", stored_candidate, "fields"_a, "records"_a, "cache"_a);
  py::class_<Question>(module, "Question")
      .def(py::init(&make_question), "goal"_a, "candidates"_a, "networks"_a, "free_batch"_a,
           "notes"_a)
      .def("trials_needed", trial_tuples)
      .def("advise", advice_dict, "results"_a, "trials"_a);
  module.def("default_devices", default_device_names, "with_built_in"_a, "stored"_a, "networks"_a,
             "historic"_a);
  module.def(
      "other_batches",
      [](const Network& network, Count asked, Count step) {
        const BatchChoice choice = other_batches(network, asked, step);
        return std::pair(choice.batches, choice.notes);
      },
      "network"_a, "asked"_a, "step"_a);
}

}  // namespace ridgebench::bindings
