#include "models/catalog/studies.hpp"
#include "backends/analytic/tensor_core.hpp"
#include "backends/cpu/grids/elastic_solver.hpp"
#include "benches/output_error.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/unlocked.hpp"
#include "roofline/studies/judgement.hpp"

namespace ridgebench::studies {

void each_field(Is<UncertainValue> auto& value, auto visit) {
  RIDGEBENCH_FIELD(value);
  RIDGEBENCH_FIELD(margin);
  RIDGEBENCH_FIELD(validated);
}

void each_field(Is<Judgement> auto& value, auto visit) {
  RIDGEBENCH_FIELD(value);
  RIDGEBENCH_FIELD(margin);
  RIDGEBENCH_FIELD(least);
  RIDGEBENCH_FIELD(most);
  RIDGEBENCH_FIELD(met);
  RIDGEBENCH_FIELD(outcome);
  RIDGEBENCH_FIELD(provisional);
  RIDGEBENCH_FIELD(flip_factor);
}

void each_field(Is<Ruling> auto& value, auto visit) {
  RIDGEBENCH_FIELD(verdict);
  RIDGEBENCH_FIELD(provisional);
  RIDGEBENCH_FIELD(flip_factor);
}

}  // namespace ridgebench::studies

namespace ridgebench::bindings {
namespace {

using namespace py::literals;

studies::UncertainValue estimate_of(const py::object& stored) {
  return from_python<studies::UncertainValue>(stored, "estimate");
}

std::variant<double, std::string> error_or_reason(const Backend& backend, const std::string& layer,
                                                  const std::string& dtype, const std::string& impl,
                                                  const std::string& exact) {
  const Request request{.kernel = {parse_layer(layer), {parse_name<DType>("dtype", dtype)}},
                        .impl = impl};
  const auto truth = parse_name<DType>("dtype", exact);
  const auto found = unlocked_on(backend, [&] { return output_error(backend, request, truth); });
  if (const auto* refusal = std::get_if<Refusal>(&found)) return refusal->reason;
  return std::get<double>(found);
}

float tensor_core_dot(const std::string& chip, const std::vector<float>& a,
                      const std::vector<float>& b, float c, std::string_view sums) {
  static const std::map<std::string, analytic::TensorCore> cores{
      {"v100", analytic::kV100Core}, {"a100", analytic::kA100Core}, {"h100", analytic::kH100Core}};
  const auto core = cores.find(chip);
  if (core == cores.end()) throw InputError(concat("no tensor core is modelled for ", chip));
  return core->second.dot(a, b, c, DType::f16, parse_name<DType>("dtype", sums));
}

/// A cube of one medium, with a force along x at its centre and receivers along x and along y.
py::dict seismograms(Count cells, double spacing, double time_step, Count steps, double vp,
                     double vs, double density, double frequency, double distance,
                     std::string_view storage, double full_scale) {
  const double centre = real(cells) * spacing / 2;
  const elastic::Survey survey{
      .cells = {cells, cells, cells},
      .spacing = spacing,
      .time_step = time_step,
      .strata = {{0, vp, vs, density}},
      .sources = {{{centre, centre, centre}, {1e12, 0, 0}, frequency}},
      .receivers = {{centre + distance, centre, centre}, {centre, centre + distance, centre}}};
  cpu::ElasticSolver solver(
      survey, {.storage = parse_name<DType>("dtype", storage), .full_scale = full_scale});
  unlocked([&] { solver.advance(steps); });
  return py::dict("traces"_a = solver.seismograms(), "peak"_a = solver.peak());
}

void bind_families(py::module_& module) {
  using namespace networks;
  module.def(
      "fc_member",
      [](Count layers, Count nodes, Count batch) {
        return member_of(FcFamily{layers, nodes}, batch);
      },
      "layers"_a, "nodes"_a, "batch"_a);
  module.def(
      "cnn_member",
      [](bool bottleneck, Count blocks, Count filters, Count batch) {
        return member_of(CnnFamily{bottleneck, blocks, filters}, batch);
      },
      "bottleneck"_a, "blocks"_a, "filters"_a, "batch"_a);
  module.def(
      "rnn_member",
      [](std::string_view cell, Count layers, Count embedding, Count batch) {
        return member_of(RnnFamily{parse_name<Cell>("cell", cell), layers, embedding}, batch);
      },
      "cell"_a, "layers"_a, "embedding"_a, "batch"_a);
}

}  // namespace

void bind_studies(py::module_& module) {
  bind_families(module);
  module.def("quotient", [](const py::object& above, const py::object& below) {
    return to_python(studies::quotient(estimate_of(above), estimate_of(below)));
  });
  module.def("judge", [](const py::object& estimate, std::optional<double> least,
                         std::optional<double> most) {
    return to_python(studies::judge(estimate_of(estimate), least, most));
  });
  module.def("rule", [](const py::object& evidence) {
    return to_python(
        studies::rule(from_python<std::vector<studies::Judgement>>(evidence, "evidence")));
  });
  module.def("family_of", [](std::string_view kind) { return to_python(family_of(kind)); });
  module.def("seismograms", seismograms, py::kw_only(), "cells"_a, "spacing"_a, "time_step"_a,
             "steps"_a, "vp"_a, "vs"_a, "density"_a, "frequency"_a, "distance"_a, "storage"_a,
             "full_scale"_a);
  module.def("misfit", elastic::misfit);
  module.def("output_error", error_or_reason, "backend"_a, "layer"_a, "dtype"_a, "impl"_a,
             "exact"_a);
  module.def("tensor_core_dot", tensor_core_dot, "chip"_a, "a"_a, "b"_a, "c"_a, "sums"_a);
}

}  // namespace ridgebench::bindings
