#include "backends/registry.hpp"
#include "benches/ceilings.hpp"
#include "benches/fields.hpp"
#include "benches/noise_probe.hpp"
#include "benches/outcomes.hpp"
#include "benches/predict.hpp"
#include "benches/verify.hpp"
#include "compiler/compile.hpp"
#include "compiler/precision.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/roofs.hpp"
#include "python/bindings/unlocked.hpp"
#include "roofline/totals.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;
using Handle = std::shared_ptr<Backend>;

py::dict describe(const Backend& backend) {
  py::dict device = to_python(backend.device());
  const auto reason = backend.unavailable();
  device["available"] = !reason;
  device["reason"] = reason;
  device["context"] = backend.context();
  device["roofs"] = roofs_or_none(backend.roofs());
  return device;
}

py::dict ceilings(const Backend& backend, int threads) {
  const Ceilings found =
      unlocked_on(backend, [&] { return find_ceilings(backend, threads, true); });
  py::dict result = roofs_dict(found.roofs);
  result["readings"] = to_python(found.readings);
  result["warnings"] = found.warnings;
  if (!backend.roofs())
    result.attr("update")(to_python(unlocked_on(backend, [&] { return characterise(backend); })));
  if (const auto all = backend.threads(threads)) {
    auto by_threads = unlocked_on(backend, [&] { return roofs_below(backend, threads); });
    by_threads[*all] = found.roofs;
    py::list scaling;
    for (const auto& [count, roofs] : by_threads) {
      scaling.append(py::dict("threads"_a = count, **roofs_dict(roofs)));
    }
    result["scaling"] = scaling;
  }
  return result;
}

/// The roofs after a result has passed them, and the device's records placed under those.
py::tuple raise_roofs(const Backend& backend, int threads, const py::list& records) {
  const Roofs roofs =
      unlocked_on(backend, [&] { return roofs_after_being_passed(backend, threads); });
  auto placed = from_python<std::vector<Record>>(records, "records");
  for (Record& record : placed) {
    if (record.time_s > 0)
      place_measured(record, {*record.time_s}, {parse_layer(record.layer), {record.dtype}}, roofs);
  }
  return py::make_tuple(roofs_dict(roofs), to_python(placed));
}

py::list verify_layer(const Backend& backend, const std::string& layer, std::string_view dtype,
                      int threads) {
  const auto results = unlocked_on(backend, [&] {
    return verify(backend, parse_layer(layer), parse_name<DType>("dtype", dtype), threads);
  });
  py::list rows;
  for (const Verification& row : results) {
    rows.append(py::dict("device"_a = row.device, "layer"_a = row.layer,
                         "dtype"_a = to_python(row.dtype), "impl"_a = row.impl,
                         "status"_a = to_python(row.status), "reason"_a = row.reason,
                         "outputs"_a = row.outputs));
  }
  return rows;
}

/// A layer on its own as `run` compiles it, on a chip that has the dtype.
Kernel lone_kernel(const Layer& layer, DType dtype) {
  const Plan plan = compile(graph_of(layer), find_runtime(kDefaultRuntime));
  const PlanNode& node = plan.nodes.front();
  const OwnFormats own = own_formats(plan.tensors, node);
  return kernel_of(node, own, precision_of(layer, own, {dtype, DType::f16, {dtype}}));
}

/// For each layer, dtype and cache: its seconds, or why there are none.
std::vector<std::variant<double, std::string>> predict_times(
    const Backend& backend, const std::vector<std::array<std::string, 3>>& cases) {
  std::vector<std::variant<double, std::string>> times;
  unlocked([&] {
    for (const auto& [layer, dtype, cache] : cases) {
      stop_if_interrupted();
      std::visit(
          Overloaded{
              [&](const Refusal& refusal) { times.emplace_back(refusal.reason); },
              [&](const Prediction& found) { times.emplace_back(found.time.value); },
          },
          predict(backend, {lone_kernel(parse_layer(layer), parse_name<DType>("dtype", dtype)),
                            parse_cache(cache)}));
    }
  });
  return times;
}

/// The timeline of the kernel that gave a record. Under another runtime it is that of the library's
/// kernel, stretched to the record's time.
py::object trace(const Backend& backend, const Plan& plan, const py::object& stored,
                 Count most_slices) {
  const auto record = from_python<Record>(stored, "record");
  const std::string impl = record.impl.value_or("");
  double stretch = 1;
  const auto timeline = unlocked([&]() -> std::optional<Timeline> {
    const PlanNode& node = plan.nodes.at(record.index);
    const Kernel kernel = kernel_of(node, own_formats(plan.tensors, node), precision_of(record));
    const auto answer =
        predict(backend, {kernel, parse_cache(record.cache), impl.substr(0, impl.find(':'))});
    const auto* prediction = std::get_if<Prediction>(&answer);
    if (prediction == nullptr || !prediction->trace) return std::nullopt;
    if (record.runtime != kDefaultRuntime)
      stretch = record.time_s.value_or(0) / prediction->time.value;
    return prediction->trace(most_slices);
  });
  if (!timeline) return py::none();
  py::list slices;
  for (const auto& [track, name, start, duration] : timeline->slices)
    slices.append(py::make_tuple(track, name, stretch * start.value, stretch * duration.value));
  return py::make_tuple(slices, timeline->complete);
}

}  // namespace

void bind_devices(py::module_& module) {
  py::class_<Backend, Handle>(module, "Backend")
      .def_property_readonly("name", [](const Backend& backend) { return backend.device().name; })
      .def("describe", describe)
      .def("threads", &Backend::threads, "requested"_a)
      .def("implementations",
           [](const Backend& backend, std::string_view layer) {
             return backend.implementations(parse_layer(layer));
           })
      .def("predict", predict_times, "cases"_a)
      .def("trace", trace, "plan"_a, "record"_a, "most_slices"_a)
      .def("ceilings", ceilings, "threads"_a)
      .def("raise_roofs", raise_roofs, "threads"_a, "records"_a)
      .def("verify", verify_layer, "layer"_a, "dtype"_a, "threads"_a);

  module.attr("CALM_SHARE") = kCalmShare;
  module.def("device_names", [] {
    py::list names;
    for (const DeviceEntry& entry : device_entries()) names.append(entry.device.name);
    return names;
  });
  module.def("open_device", [](const std::string& name) {
    return unlocked([&] { return Handle(open_device(name)); });  // A GPU's driver starts slowly.
  });
  module.def("layer_bytes", [](std::string_view layer, std::string_view dtype) {
    return lone_kernel(parse_layer(layer), parse_name<DType>("dtype", dtype)).bytes();
  });
  module.def("cache_name", [](std::string_view text) { return to_text(parse_cache(text)); });
  module.def("awkward_layers", [] {
    py::list texts;
    for (const Layer& layer : awkward_layers()) texts.append(to_text(layer));
    return texts;
  });
}

}  // namespace ridgebench::bindings
