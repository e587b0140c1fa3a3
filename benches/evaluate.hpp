#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "benches/dtype_choice.hpp"
#include "roofline/totals.hpp"

namespace ridgebench {

struct EvaluateOptions {
  /// The nodes to run, by default all. The total of a part is incomplete.
  std::optional<std::vector<std::size_t>> only{};
  /// By default, what `choose_dtypes` finds.
  std::optional<DTypeChoice> dtypes{};
  /// Hears of a node's records as soon as they are final. It may throw, to stop the work.
  std::function<void(std::size_t node, const std::vector<Record>&)> on_finished{};
};

struct Evaluation {
  std::vector<Record> records;  ///< In the plan's order.
  std::optional<Total> total;   ///< Absent if there are no records.
};

/// The one way from a plan to records and a total. Throws InputError if the device cannot join the
/// plan's chips.
[[nodiscard]] Evaluation evaluate(const Plan& plan, const Runner& runner,
                                  const EvaluateOptions& options = {});

}  // namespace ridgebench
