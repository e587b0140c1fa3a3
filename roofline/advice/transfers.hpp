#pragma once
#include "roofline/advice/assignment.hpp"
#include "roofline/advice/candidate.hpp"

namespace ridgebench::advice {

/// Whether a device's link to its host is neither among its parameters nor measured.
[[nodiscard]] bool link_is_assumed(const Candidate& candidate);

/// Seconds to copy a tensor between the host and a device. A host's own cost is zero.
[[nodiscard]] TransferCost host_transfer(const Candidate& candidate, DType dtype);

/// Seconds to copy a tensor from one chip to another, with any change of dtype. If `sender` and
/// `receiver` are the same object, they are two chips of one kind.
[[nodiscard]] TransferCost chip_transfer(const Candidate& sender, DType sent,
                                         const Candidate& receiver, DType received);

}  // namespace ridgebench::advice
