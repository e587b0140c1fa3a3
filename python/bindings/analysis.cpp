#include "python/bindings/convert.hpp"
#include "python/bindings/unlocked.hpp"
#include "roofline/roofs.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;

py::dict analyse(const py::object& stored_records, const py::object& stored_devices,
                 const py::object& stored_workloads) {
  const auto records = from_python<std::vector<Record>>(stored_records, "records");
  const auto devices = from_python<std::vector<Device>>(stored_devices, "devices");
  const auto workloads = from_python<std::vector<WorkloadSummary>>(stored_workloads, "workloads");
  const auto totals = unlocked([&] { return network_totals(records, workloads); });
  const auto verdicts = unlocked([&] { return family_verdicts(records, devices); });
  return py::dict("totals"_a = to_python(totals), "verdicts"_a = to_python(verdicts));
}

}  // namespace

void bind_analysis(py::module_& module) {
  module.attr("UNVALIDATED_MARGIN") = kUnvalidatedMargin;
  module.def("analyse", analyse);
  module.def("is_too_narrow", [](const py::object& stored) {
    return is_too_narrow(from_python<Record>(stored, "record"));
  });
  module.def("with_tdp", [](const py::object& stored, double watts, std::string_view scope) {
    auto record = from_python<Record>(stored, "record");
    set_power(record, watts * real(record.chips), PowerBasis::tdp,
              parse_name<PowerScope>("power scope", scope));
    return to_python(record);
  });
}

}  // namespace ridgebench::bindings
