#pragma once
#include <memory>

#include "benches/timing.hpp"
#include "compiler/plan.hpp"

namespace ridgebench::standalone {

/// One node of a plan, in one implementation on one device.
struct Case {
  std::shared_ptr<const Backend> backend;
  const Plan* plan;
  std::size_t index;
  DType dtype;  ///< As it was asked for. Under fp8, the kernel of a norm has 16 bits.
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
  /// A real device's launcher, for Google Benchmark to time; a predicted time; or neither, and why.
  std::variant<Refusal, Seconds, std::unique_ptr<Launcher>> answer_;
  Count launches_ = 1;
  bool tried_ = false;
  bool ran_ = false;
  bool failed_ = false;
  bool interrupted_ = false;
};

}  // namespace ridgebench::standalone
