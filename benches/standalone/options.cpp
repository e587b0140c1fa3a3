#include "benches/standalone/options.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>
#include <sstream>

#include "backends/registry.hpp"
#include "compiler/compile.hpp"
#include "compiler/precision.hpp"
#include "models/catalog.hpp"

namespace ridgebench::standalone {
namespace {

constexpr auto kHelp =
    R"(ridgebench-bench [WORKLOAD...] [--device=A,B] [--dtype=TYPE] [--cache=cold|warm|N]
                 [--impl=NAME] [--threads=N] [--benchmark_*]

A workload is a catalog name, a suite or a layer; by default cnn, fc, rnn and stencil, on every
available device. Benchmarks are named DEVICE/WORKLOAD/LAYER/IMPL. Emulated and modelled devices
report their prediction as manual time.

Example: ridgebench-bench resnet50 --device=cpu,tpu-v4 --benchmark_filter=res5

)";

/// Takes Google Benchmark's flags out of the arguments.
void initialise_library(int& argc, char** argv) {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) {
    std::cout << kHelp;
    benchmark::PrintDefaultHelp();
    std::exit(0);
  }
  static std::vector<std::string> flags;  // The library takes a plain function.
  for (const std::string& word : words) {
    if (word.starts_with("--benchmark_")) flags.push_back(word);
    if (word.starts_with("--benchmark_repetitions=-") || word == "--benchmark_repetitions=0") {
      throw InputError(concat(word, " must be at least 1"));
    }
  }
  // For a bad value the library calls this, and would then exit with 0.
  benchmark::Initialize(&argc, argv, [] {
    std::cerr << "error: Google Benchmark refuses a value in " << join(flags, " ")
              << "; --help lists what it takes\n";
    std::exit(2);
  });
}

void add_devices(Options& options, const std::string& names) {
  std::istringstream text(names + ',');
  for (std::string name; std::getline(text, name, ',');) {
    const auto named = [&](const auto& backend) { return backend->device().name == name; };
    if (std::ranges::none_of(options.backends, named)) {
      options.backends.push_back(open_device(name));
    }
  }
}

void add_workloads(Options& options, const std::string& name) {
  try {
    for (Graph& graph : find_graphs(name))
      options.workloads.push_back(compile(std::move(graph), find_runtime(kDefaultRuntime)));
  } catch (const InputError&) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(name, ignored)) throw;
    throw InputError(concat("'", name, "' is a file, which only `ridgebench run` reads"));
  }
}

void set_option(Options& options, const std::string& flag, const std::string& value) {
  if (flag == "--device") {
    add_devices(options, value);
  } else if (flag == "--dtype") {
    options.dtype = parse_name<DType>("dtype", value);
    check_formats(options.dtype, {}, {});
  } else if (flag == "--cache") {
    options.cache = parse_cache(value);
  } else if (flag == "--impl") {
    options.impl = value;
  } else if (flag == "--threads") {
    std::istringstream text(value);
    if (!(text >> options.threads) || !text.eof() || options.threads < 1) {
      throw InputError(concat("--threads takes a positive number, not '", value, "'"));
    }
  } else {
    throw unknown_name("flag", flag,
                       std::vector<std::string>{"--device", "--dtype", "--cache", "--impl",
                                                "--threads", "--help"});
  }
}

void add_defaults(Options& options) {
  if (options.workloads.empty()) {
    for (const char* suite : {"cnn", "fc", "rnn", "stencil"}) add_workloads(options, suite);
  }
  if (!options.backends.empty()) return;
  for (const auto& entry : device_entries()) {
    auto backend = open_device(entry.device.name);
    if (!backend->unavailable()) options.backends.push_back(std::move(backend));
  }
}

void check_against_devices(const Options& options) {
  std::set<std::string> impls{"all"};
  for (const auto& backend : options.backends) {
    (void)backend->threads(options.threads);
    for (const Plan& workload : options.workloads) {
      for (const PlanNode& node : workload.nodes) {
        for (const auto& impl : backend->implementations(node.layer)) impls.insert(impl);
      }
    }
  }
  if (!options.impl.empty() && !impls.contains(options.impl)) {
    throw unknown_name("implementation", options.impl, std::vector(impls.begin(), impls.end()));
  }
}

}  // namespace

Options parse_options(int argc, char** argv) {
  initialise_library(argc, argv);
  Options options;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const auto equals = word.find('=');
    if (word.starts_with("--benchmark_")) {
      throw InputError(concat("Google Benchmark refuses ", word, "; --help lists what it takes"));
    }
    if (!word.starts_with('-')) {
      add_workloads(options, word);
    } else if (equals != std::string::npos) {
      set_option(options, word.substr(0, equals), word.substr(equals + 1));
    } else {
      set_option(options, word, i + 1 < argc ? argv[++i] : "");
    }
  }
  add_defaults(options);
  check_against_devices(options);
  return options;
}

}  // namespace ridgebench::standalone
