#pragma once
#include "roofline/advice/shortlist.hpp"

namespace ridgebench::advice {

/// The ranking under another runtime, with each device on the same chips and at the same batch.
struct RuntimeEffect {
  std::string runtime;
  Performance performance;  ///< Of the shortlist's first entry.
  double slowdown = 1;      ///< Its time over that under the goal's runtime.
  /// The best of the ranked devices, whatever the limits, and those that tie with it.
  std::vector<std::string> winners{};
};

/// None unless the shortlist's first entry is ranked and predicted.
[[nodiscard]] std::vector<RuntimeEffect> runtime_effects(const Comparison& comparison,
                                                         const Shortlist& shortlist,
                                                         const FurtherTrials& further);

}  // namespace ridgebench::advice
