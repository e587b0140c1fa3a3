#pragma once
#include "backends/backend.hpp"
#include "backends/emulation/engine/program.hpp"

namespace ridgebench::emulation {

/// The first core's instructions, a track for each unit, under a track of the kernels.
[[nodiscard]] Timeline timeline(const ChipLayout& machine, Program program, double clock_hz,
                                Count most_slices);

}  // namespace ridgebench::emulation
