#pragma once
#include "roofline/advice/assignment.hpp"

namespace ridgebench::advice {

/// Extends partial assignments one layer at a time. Two have the same state if they leave the same
/// live tensors on the same sites; then one that costs no more and fills no memory more dominates
/// the other. Where too many remain it keeps a sample, and the result is not exact.
[[nodiscard]] SearchResult dynamic_programming(const Network& network, const CostTable& costs,
                                               double to_beat);

}  // namespace ridgebench::advice
