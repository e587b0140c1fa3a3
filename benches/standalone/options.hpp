#pragma once
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "compiler/plan.hpp"

namespace ridgebench::standalone {

struct Options {
  std::vector<Plan> workloads;
  std::vector<std::shared_ptr<const Backend>> backends;
  std::optional<DType> dtype;
  Cache cache;
  std::string impl;
  int threads = 0;
};

/// Hands Google Benchmark its flags and reads the rest. Throws InputError; `--help` exits.
[[nodiscard]] Options parse_options(int argc, char** argv);

}  // namespace ridgebench::standalone
