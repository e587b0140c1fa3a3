#pragma once
#include <memory>

#include "benches/timing.hpp"

namespace ridgebench::standalone {

struct Case {
  std::shared_ptr<const Backend> backend;
  Request request;
};

/// Runs cases. Google Benchmark re-enters a function for every repetition, so the latest case stays
/// prepared; only that one, so that memory is one layer's.
class Bench {
 public:
  /// Cases are told apart by their addresses.
  void run(benchmark::State& state, const Case& entry);

  /// Whether a case failed, or all that were tried were refused.
  [[nodiscard]] bool disappointed() const { return failed_ || (tried_ && !ran_); }

 private:
  void prepare(const Case& entry);

  const Case* current_ = nullptr;
  Answer answer_;
  Count launches_ = 1;
  bool tried_ = false;
  bool ran_ = false;
  bool failed_ = false;
  bool interrupted_ = false;
};

}  // namespace ridgebench::standalone
