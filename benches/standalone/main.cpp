// ridgebench-bench: the workloads as a plain Google Benchmark executable.
#include <benchmark/benchmark.h>

#include <iostream>

#include "benches/requests.hpp"
#include "benches/standalone/bench.hpp"
#include "benches/standalone/options.hpp"

namespace ridgebench::standalone {
namespace {

void register_node(Bench& bench, const Options& options, const Workload& workload,
                   std::size_t index) {
  const Node& node = workload.nodes[index];
  for (const auto& backend : options.backends) {
    const Device& device = backend->device();
    const DType dtype = options.dtype.value_or(device.default_dtype(node.layer));
    for (const auto& impl : chosen_implementations(*backend, node.layer, options.impl)) {
      const auto entry =
          std::make_shared<Case>(Case{backend,
                                      {.problem = Problem(node.layer, dtype),
                                       .cache = options.cache,
                                       .impl = impl,
                                       .threads = options.threads,
                                       .neighbours = neighbours_of(workload, index)}});
      const std::string layer = node.name == workload.name ? "" : node.name + '/';
      auto* registered = benchmark::RegisterBenchmark(
          concat(device.name, '/', workload.name, '/', layer, impl).c_str(),
          [&bench, entry](benchmark::State& state) { bench.run(state, *entry); });
      registered->UseManualTime()->Unit(benchmark::kMicrosecond);
      if (device.provenance != Provenance::measured) registered->Iterations(1);
    }
  }
}

int run(const Options& options) {
  Bench bench;
  for (const auto& workload : options.workloads) {
    for (std::size_t index = 0; index < workload.nodes.size(); ++index) {
      register_node(bench, options, workload, index);
    }
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  if (matched == 0) return 2;  // The library has said what is wrong with the filter.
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
