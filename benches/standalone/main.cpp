// ridgebench-bench: the workloads as a plain Google Benchmark executable.
#include <benchmark/benchmark.h>

#include <csignal>
#include <iostream>

#include "benches/implementations.hpp"
#include "benches/runner.hpp"
#include "benches/standalone/bench.hpp"
#include "benches/standalone/filter.hpp"
#include "benches/standalone/options.hpp"
#include "models/interruption.hpp"

namespace ridgebench::standalone {
namespace {

volatile std::sig_atomic_t received_signal = 0;

/// The remaining cases are then skipped, so the library still completes its output.
void watch_signals() {
  for (const int number : {SIGINT, SIGTERM}) {
    if (std::signal(number, [](int received) { received_signal = received; }) == SIG_IGN) {
      (void)std::signal(number, SIG_IGN);
    }
  }
}

/// Returns how many cases the filter let through.
int register_node(Bench& bench, const Options& options, const Filter& filter, const Plan& workload,
                  std::size_t index) {
  int count = 0;
  const PlanNode& node = workload.nodes[index];
  for (const auto& backend : options.backends) {
    const Device& device = backend->device();
    const DType dtype = options.dtype.value_or(device.default_dtype(node.layer));
    for (const auto& impl : chosen_implementations(*backend, node.layer, options.impl)) {
      const std::string layer = node.name == workload.name ? "" : node.name + '/';
      const std::string name = concat(device.name, '/', workload.name, '/', layer, impl);
      const bool predicted = device.provenance != Provenance::measured;
      if (!filter.matches(concat(name, predicted ? "/iterations:1" : "", "/manual_time"))) continue;
      const KernelRun run{&node, dtype, false, own_formats(workload.tensors, node)};
      const Kernel kernel = predicted ? Runner(backend, {.dtype = dtype}).kernel_for(run).first
                                      : node.kernel({dtype});
      const auto entry = std::make_shared<Case>(
          Case{backend, &workload, index, dtype, {kernel, options.cache, impl, options.threads}});
      auto* registered = benchmark::RegisterBenchmark(
          name.c_str(), [&bench, entry](benchmark::State& state) { bench.run(state, *entry); });
      registered->UseManualTime()->Unit(benchmark::kMicrosecond);
      if (predicted) registered->Iterations(1);
      ++count;
    }
  }
  return count;
}

int run(const Options& options) {
  const std::string pattern = benchmark::GetBenchmarkFilter();
  const Filter filter(pattern);
  Bench bench;
  int cases = 0;
  for (const auto& workload : options.workloads) {
    for (std::size_t index = 0; index < workload.nodes.size(); ++index) {
      cases += register_node(bench, options, filter, workload, index);
    }
  }
  if (cases == 0) throw InputError(concat("no benchmark matches the filter '", pattern, "'"));
  watch_signals();
  const Interruptible scope([] { return received_signal != 0; });
  benchmark::RunSpecifiedBenchmarks("all");
  benchmark::Shutdown();
  if (received_signal != 0) return 128 + received_signal;
  return bench.disappointed() ? 1 : 0;
}

}  // namespace
}  // namespace ridgebench::standalone

int main(int argc, char** argv) {
  try {
    return ridgebench::standalone::run(ridgebench::standalone::parse_options(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const ridgebench::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
