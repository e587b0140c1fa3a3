#include <cmath>

#include "backends/registry.hpp"
#include "benches/ceilings.hpp"
#include "benches/fields.hpp"
#include "benches/outcomes.hpp"
#include "benches/predict.hpp"
#include "benches/verify.hpp"
#include "benches/workload_runner.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/unlocked.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;
using Handle = std::shared_ptr<Backend>;

py::dict roofs_dict(const Roofs& roofs) {
  py::dict compute;
  py::dict bandwidth;
  py::dict capacity;
  for (const auto& [dtype, peak] : roofs.compute) compute[to_python(dtype)] = peak.value;
  for (const MemoryLevel& level : roofs.levels) {
    bandwidth[level.name.c_str()] = level.bandwidth.value;
    if (std::isfinite(level.capacity_bytes)) capacity[level.name.c_str()] = level.capacity_bytes;
  }
  return py::dict("compute"_a = compute, "bandwidth"_a = bandwidth, "capacity"_a = capacity,
                  "launch_s"_a = roofs.launch.value);
}

py::dict describe(const Backend& backend) {
  py::dict device = to_python(backend.device());
  const auto reason = backend.unavailable();
  const auto roofs = backend.roofs();
  device["available"] = !reason;
  device["reason"] = reason;
  device["context"] = backend.context();
  device["roofs"] = roofs ? py::object(roofs_dict(*roofs)) : py::none();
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
    if (record.time_s) place_measured(record, {*record.time_s}, roofs);
  }
  return py::make_tuple(roofs_dict(roofs), to_python(placed));
}

void run_layers(const WorkloadRunner& runner, const Workload& workload,
                const std::vector<std::size_t>& indices, const py::function& finished) {
  unlocked_on(runner.backend(), [&] {
    runner.run(workload, indices, [&](std::size_t index, const std::vector<Record>& records) {
      const py::gil_scoped_acquire locked;
      finished(index, to_python(records));
    });
  });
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

/// For each layer, dtype and cache: its seconds, or why there are none.
std::vector<std::variant<double, std::string>> predict_times(
    const Backend& backend, const std::vector<std::array<std::string, 3>>& cases) {
  std::vector<std::variant<double, std::string>> times;
  unlocked([&] {
    for (const auto& [layer, dtype, cache] : cases) {
      stop_if_interrupted();
      std::visit(Overloaded{
                     [&](const Refusal& refusal) { times.emplace_back(refusal.reason); },
                     [&](const Prediction& found) { times.emplace_back(found.time.value); },
                 },
                 predict(backend, {Problem(parse_layer(layer), parse_name<DType>("dtype", dtype)),
                                   parse_cache(cache)}));
    }
  });
  return times;
}

py::object trace(const Backend& backend, const Workload& workload, std::size_t index,
                 std::string_view dtype, std::string_view cache, const std::string& impl,
                 Count most_slices) {
  const auto timeline = unlocked([&]() -> std::optional<Timeline> {
    const auto answer = predict(backend, {.problem = Problem(workload.nodes.at(index).layer,
                                                             parse_name<DType>("dtype", dtype)),
                                          .cache = parse_cache(cache),
                                          .impl = impl.substr(0, impl.find(':')),
                                          .neighbours = neighbours_of(workload, index)});
    const auto* prediction = std::get_if<Prediction>(&answer);
    if (prediction == nullptr || !prediction->trace) return std::nullopt;
    return prediction->trace(most_slices);
  });
  if (!timeline) return py::none();
  py::list slices;
  for (const auto& [track, name, start, duration] : timeline->slices)
    slices.append(py::make_tuple(track, name, start.value, duration.value));
  return py::make_tuple(slices, timeline->complete);
}

WorkloadRunner make_runner(const Handle& backend, const std::optional<std::string>& dtype,
                           std::optional<int> precision, std::string_view cache, std::string impl,
                           int threads, bool check, std::optional<double> tdp_w, double budget_s,
                           double energy_s, std::optional<int> stencil_precision) {
  RunOptions options{.precision = precision,
                     .cache = parse_cache(cache),
                     .impl = std::move(impl),
                     .threads = threads,
                     .check = check,
                     .tdp_w = tdp_w,
                     .budget = {budget_s},
                     .energy_window = {energy_s}};
  if (dtype) options.dtype = parse_name<DType>("dtype", *dtype);
  return unlocked_on(*backend, [&] { return WorkloadRunner(backend, options, stencil_precision); });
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
      .def("trace", trace, "workload"_a, "index"_a, "dtype"_a, "cache"_a, "impl"_a, "most_slices"_a)
      .def("ceilings", ceilings, "threads"_a)
      .def("raise_roofs", raise_roofs, "threads"_a, "records"_a)
      .def("verify", verify_layer, "layer"_a, "dtype"_a, "threads"_a);
  py::class_<WorkloadRunner>(module, "Runner")
      .def(py::init(&make_runner), "backend"_a, py::kw_only(), "dtype"_a, "precision"_a, "cache"_a,
           "impl"_a, "threads"_a, "check"_a, "tdp_w"_a, "budget_s"_a, "energy_s"_a = 0.0,
           "stencil_precision"_a = py::none())
      .def("for_workload",
           [](const WorkloadRunner& runner, const Workload& workload) {
             return unlocked_on(runner.backend(), [&] { return runner.for_workload(workload); });
           })
      .def("roofs",
           [](const WorkloadRunner& runner) {
             return runner.roofs() ? py::object(roofs_dict(*runner.roofs())) : py::none();
           })
      .def("run",
           [](const WorkloadRunner& runner, const Workload& workload, std::size_t index) {
             return to_python(
                 unlocked_on(runner.backend(), [&] { return runner.run(workload, index); }));
           })
      .def("run_together", run_layers, "workload"_a, "indices"_a, "finished"_a);

  module.attr("CALM_SHARE") = kCalmShare;
  module.def("device_names", [] {
    py::list names;
    for (const DeviceEntry& entry : device_entries()) names.append(entry.device.name);
    return names;
  });
  module.def("open_device", [](const std::string& name) {
    return unlocked([&] { return Handle(open_device(name)); });  // A GPU's driver starts slowly.
  });
  module.def("cache_name", [](std::string_view text) { return to_text(parse_cache(text)); });
  module.def("awkward_layers", [] {
    py::list texts;
    for (const Layer& layer : awkward_layers()) texts.append(to_text(layer));
    return texts;
  });
}

}  // namespace ridgebench::bindings
