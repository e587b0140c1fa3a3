#pragma once
#include "roofline/advice/assignment.hpp"

namespace ridgebench::advice {

/// Improves an assignment that fits by moving one layer at a time, while a move saves and fits.
[[nodiscard]] Assignment local_search(const Network& network, const CostTable& costs,
                                      Assignment sites);

}  // namespace ridgebench::advice
