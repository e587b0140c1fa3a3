#include "benches/estimates.hpp"
#include "python/bindings/convert.hpp"
#include "python/bindings/estimates.hpp"
#include "python/bindings/unlocked.hpp"

namespace ridgebench::bindings {
namespace {

using namespace py::literals;

/// A workload's plan at one batch, and what advice knows of it.
struct WorkloadAtBatch {
  Plan plan;
  std::shared_ptr<advice::Network> network =
      std::make_shared<advice::Network>(advice::network_of(plan));
};

SharedEstimates estimates_of(const WorkloadAtBatch& workload, const Runner& runner,
                             const advice::Candidate& candidate, const py::function& pause) {
  return {std::make_shared<const advice::Estimates>(unlocked_on(runner.backend(), [&] {
    return estimate(workload.plan, *workload.network, runner, candidate,
                    [&](const std::string& layer) {
                      const py::gil_scoped_acquire locked;
                      pause(layer);
                    });
  }))};
}

}  // namespace

void bind_trials(py::module_& module) {
  py::class_<WorkloadAtBatch>(module, "WorkloadAtBatch")
      .def(py::init([](const Plan& plan) { return WorkloadAtBatch{plan}; }), "plan"_a)
      .def_readonly("plan", &WorkloadAtBatch::plan)
      .def_readonly("network", &WorkloadAtBatch::network)
      .def("estimates", estimates_of, "runner"_a, "candidate"_a, "pause"_a);
}

}  // namespace ridgebench::bindings
