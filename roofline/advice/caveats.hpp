#pragma once
#include "roofline/advice/shortlist.hpp"

namespace ridgebench::advice {

/// Sentences on how the comparison is not like for like, and on what it had to assume.
/// `at_one_batch` names the devices that were timed only at the batch that was asked for.
[[nodiscard]] std::vector<std::string> caveats_of(const Comparison& comparison,
                                                  const Shortlist& shortlist,
                                                  const std::vector<std::string>& at_one_batch);

}  // namespace ridgebench::advice
