#pragma once
#include <optional>

#include "backends/backend.hpp"

// A legal layer may need days, or more memory for its check than for itself. These refuse it by an
// estimate, before any of the work. A `budget` above a minute raises the limits in proportion.
namespace ridgebench {

/// The reason for a layer whose allocation fails in spite of the estimates.
inline constexpr const char* kOutOfMemory = "too large for this machine's memory, which ran out";

/// The back end's answer. A real device is not asked, and the layer is refused, if one launch would
/// take over a minute even at its roof, or the check over ten.
[[nodiscard]] Answer affordable_answer(const Backend& backend, const Request& request,
                                       const Roofs& roofs, Seconds budget = {});

/// If an emulator's values and their check would take over ten minutes.
[[nodiscard]] std::optional<Refusal> refuse_to_emulate_values(const Problem& problem,
                                                              Seconds budget);

}  // namespace ridgebench
