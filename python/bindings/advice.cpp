#include <algorithm>
#include <map>

#include "backends/registry.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/estimates.hpp"
#include "python/bindings/unlocked.hpp"
#include "roofline/advice/batches.hpp"
#include "roofline/advice/fields.hpp"
#include "roofline/advice/padding.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;
using namespace advice;

using Trials = std::vector<
    std::tuple<Count, std::shared_ptr<Network>, std::vector<std::optional<SharedEstimates>>>>;

Question make_question(const py::object& goal, const py::object& candidates, const Trials& trials,
                       bool free_batch) {
  Question question{.goal = from_python<Goal>(goal, "goal"),
                    .candidates = from_python<std::vector<Candidate>>(candidates, "devices"),
                    .free_batch = free_batch,
                    .complete = std::get<1>(trials.at(0))->complete};
  for (const auto& [batch, network, columns] : trials) {
    Trial& trial = question.trials.emplace_back(Trial{batch, network});
    for (std::size_t i = 0; i < question.candidates.size(); ++i) {
      const auto& own =
          trial.estimates.emplace_back(columns.at(i).value_or(SharedEstimates{}).estimates);
      if (own && own->size() != trial.network->layers.size())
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

SharedEstimates read_estimates(const py::list& records, const py::object& stored_device) {
  const auto device = from_python<Device>(stored_device, "device");
  std::map<PyObject*, std::shared_ptr<const advice::Estimate>> known;
  advice::Estimates estimates;
  for (const py::handle record : records) {
    auto& estimate = known[record.ptr()];
    if (!estimate) {
      estimate = std::make_shared<const advice::Estimate>(
          advice::estimate_of(from_python<Record>(record, "record"), device));
    }
    estimates.push_back(estimate);
  }
  return {std::make_shared<const advice::Estimates>(std::move(estimates))};
}

}  // namespace

void bind_advice(py::module_& module) {
  py::class_<Network, std::shared_ptr<Network>>(module, "Network")
      .def_readonly("name", &Network::name)
      .def_readonly("distinct_layers", &Network::distinct_layers)
      .def_property_readonly("layers", [](const Network& network) {
        py::list texts;
        for (const NetworkLayer& layer : network.layers) texts.append(layer.text);
        return texts;
      });
  module.def(
      "other_batches",
      [](const Network& network, Count asked, Count step) {
        const BatchChoice choice = other_batches(network, asked, step);
        return std::pair(choice.batches, choice.notes);
      },
      "network"_a, "asked"_a, "step"_a);
  py::class_<Candidate>(module, "Candidate").def(py::init([](const py::object& fields) {
    return from_python<Candidate>(fields, "candidate");
  }));
  module.def("read_estimates", read_estimates);
  py::class_<SharedEstimates>(module, "Estimates")
      .def("times",
           [](const SharedEstimates& column) {
             py::list times;
             for (const auto& estimate : *column.estimates) times.append(estimate->time_s);
             return times;
           })
      .def("why", [](const SharedEstimates& column,
                     std::size_t i) { return column.estimates->at(i)->why; })
      .def("failures", [](const SharedEstimates& column) {
        py::dict failures;
        for (std::size_t i = 0; i < column.estimates->size(); ++i) {
          if (const auto& own = (*column.estimates)[i]; own->failed)
            failures[py::int_(i)] = own->why;
        }
        return failures;
      });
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
  module.def("overhangs", overhangs_of, "layer"_a, "device"_a);
}

}  // namespace ridgebench::bindings
