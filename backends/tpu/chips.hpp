#pragma once
#include "backends/emulation/emulator.hpp"

namespace ridgebench::tpu {

/// TPU v1: weights stream from DRAM into a systolic array; activations stay in the Unified Buffer.
[[nodiscard]] emulation::ChipModel first_generation(const Device& device);

}  // namespace ridgebench::tpu
