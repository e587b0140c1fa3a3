#pragma once
#include "backends/emulation/emulator.hpp"

namespace ridgebench::ascend {

/// Da Vinci cores behind a shared L2: a cube, a vector unit and three transfer engines in each, fed
/// by its scalar unit and ordered only by flags.
[[nodiscard]] emulation::ChipModel davinci(const Device& device);

}  // namespace ridgebench::ascend
