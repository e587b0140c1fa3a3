#pragma once
#include "backends/emulation/engine/storage.hpp"

namespace ridgebench::emulation {

/// Computes a program's values, executing each instruction at its start time, and returns the total
/// time. Throws ProgramError if two units use one slot of a ring buffer at once and one of them
/// writes it.
Ticks execute(const ChipLayout& machine, const Program& program, Storage& storage);

}  // namespace ridgebench::emulation
