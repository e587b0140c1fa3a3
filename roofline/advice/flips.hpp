#pragma once
#include "roofline/advice/comparison.hpp"

namespace ridgebench::advice {

struct BatchWinners {
  Count batch = 1;
  std::vector<std::string> winners{};
};

/// A change of the best single device between two neighbouring batches.
struct Flip {
  Count after_batch = 1;
  Count batch = 1;
  std::optional<std::string> from{};  ///< Absent where no device is within the limits.
  std::optional<std::string> to{};
  bool tie = false;  ///< The earlier winner still ties with the new one.
};

/// How the best single device depends on the batch.
struct BatchTrend {
  std::vector<BatchWinners> leads{};  ///< By rising batch.
  std::vector<Flip> flips{};
  std::vector<std::string> at_one_batch{};  ///< Devices left out for having only one batch.
};

/// Compares the devices that have times at several batches, at the batches that they all have.
[[nodiscard]] BatchTrend batch_trend(const Comparison& comparison);

}  // namespace ridgebench::advice
