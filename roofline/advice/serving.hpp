#pragma once
#include <array>
#include <span>

#include "roofline/advice/comparison.hpp"

namespace ridgebench::advice {

/// Every machine is tried at these, as far as it fits and keeps the limits.
inline constexpr std::array<Count, 6> kCommonBatches{1, 4, 16, 64, 256, 1024};

/// Searches the number of chips and the batch at which each of `candidates` best serves a language
/// model. Returns `start` with all that was tried.
[[nodiscard]] Comparison search_machines(const Comparison& start, const FurtherTrials& further,
                                         std::span<const std::size_t> candidates, bool int8);

}  // namespace ridgebench::advice
