#include <algorithm>

#include "benches/workload_runner.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/unlocked.hpp"
#include "roofline/scaling.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;

/// A whole step's total, without a Python object for each record.
py::dict total_of(const Step& step, const WorkloadRunner& runner, const Cluster& cluster) {
  std::vector<Record> records;
  Total total;
  unlocked_on(runner.backend(), [&] {
    const Workload& share = step.share();
    const WorkloadRunner own = runner.for_workload(share);
    for (std::size_t i = 0; i < share.nodes.size(); ++i) {
      for (Record& record : own.run(share, i)) {
        records.push_back(step.finish(std::move(record), cluster));
      }
    }
    if (records.empty()) throw InputError(concat(share.name, " has no layers"));
    const std::array summary{WorkloadSummary{share.name, std::ssize(share.nodes), share.complete}};
    total = network_totals(records, summary).front();
  });
  // A failure says more than a refusal, and that more than a layer that the host takes.
  const Record& worst = *std::ranges::max_element(records, {}, [](const Record& record) {
    return std::pair(record.status, !record.host_time_s);
  });
  const Record& longest = *std::ranges::max_element(records, {}, [](const Record& record) {
    return record.time_s.value_or(0) * real(record.count);
  });
  py::dict result = to_python(total);
  result["bound"] = to_python(longest.bound);
  result["worst"] = worst.status == Status::ok ? py::none() : to_python(worst);
  return result;
}

}  // namespace

void bind_training(py::module_& module) {
  py::class_<Cluster>(module, "Cluster")
      .def(py::init([](const Backend& backend, Count chips) {
             return Cluster(backend.device(), chips);
           }),
           "backend"_a, "chips"_a)
      .def_property_readonly("topology", &Cluster::topology)
      .def(
          "all_reduce_s",
          [](const Cluster& cluster, double bytes) { return cluster.all_reduce(bytes).value; },
          "bytes"_a);
  py::class_<Step>(module, "Step")
      .def(py::init([](const Workload& workload, std::string_view pass, Count chips) {
             return unlocked([&] { return Step(workload, parse_name<Pass>("pass", pass), chips); });
           }),
           "workload"_a, "pass_"_a, "chips"_a)
      .def_property_readonly("share", &Step::share)
      .def(
          "finish",
          [](const Step& step, const py::object& record, const Cluster& cluster) {
            return to_python(step.finish(from_python<Record>(record, "record"), cluster));
          },
          "record"_a, "cluster"_a)
      .def("total", total_of, "runner"_a, "cluster"_a);
}

}  // namespace ridgebench::bindings
