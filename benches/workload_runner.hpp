#pragma once
#include <functional>
#include <memory>
#include <span>

#include "benches/runner.hpp"

namespace ridgebench {

/// Runs workloads on one device. Under a precision, it finds the dtype in which each is fastest:
/// one for its stencils, and one for its other layers. Copies are cheap, and share their runners.
class WorkloadRunner {
 public:
  /// Seconds that a dtype costs beyond the layers' times; infinite if it is ruled out.
  using Surcharge = std::function<double(DType)>;

  /// `stencil_precision` takes the place of the options' own for stencils. Throws as `Runner` does.
  WorkloadRunner(std::shared_ptr<const Backend> backend, RunOptions options,
                 std::optional<int> stencil_precision = std::nullopt);

  [[nodiscard]] const Backend& backend() const { return neural_.runner->backend(); }
  [[nodiscard]] const std::optional<Roofs>& roofs() const { return neural_.runner->roofs(); }

  /// A copy in this workload's dtypes, for which a real device times some of its layers. Until
  /// then a precision stands for the dtype of the highest peak. `surcharge` is not for stencils.
  [[nodiscard]] WorkloadRunner for_workload(const Workload& workload,
                                            const Surcharge& surcharge = {}) const;

  /// As `Runner::run`.
  [[nodiscard]] std::vector<Record> run(const Workload& workload, std::size_t index) const;
  void run(const Workload& workload, std::span<const std::size_t> indices,
           const std::function<void(std::size_t, std::vector<Record>)>& finished) const;

 private:
  class Pool;

  /// How stencils run, or how the other layers do.
  struct Group {
    const Runner* runner = nullptr;  ///< Owned by the pool.
    std::optional<int> precision;
  };

  void choose(Group& group, const Workload& workload, bool stencils,
              const Surcharge& surcharge) const;

  std::shared_ptr<Pool> pool_;
  Group neural_;
  Group stencils_;
};

}  // namespace ridgebench
