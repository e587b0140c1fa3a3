#pragma once
#include "backends/emulation/compiler.hpp"

namespace ridgebench::tpu {

/// The memory in which a TensorCore chip keeps whole tensors: VMEM, or CMEM where there is one.
struct OnChipStore {
  emulation::Home home = emulation::Home::resident;
  double bytes = 0;
  /// A product on its own first copies an operand of up to so many bytes there; 0 for none.
  double prefetch_limit = 0;
};

/// The choices of what stays on the chip that fit it. The store is level 0 of the roofs, and HBM 1.
[[nodiscard]] std::vector<emulation::Placement> placements(const emulation::JobPlan& plan,
                                                           const Request& request,
                                                           const OnChipStore& store);

}  // namespace ridgebench::tpu
