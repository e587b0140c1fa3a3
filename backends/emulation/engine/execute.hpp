#pragma once
#include "backends/emulation/engine/storage.hpp"

namespace ridgebench::emulation {

/// Runs a program for its values, each instruction at the moment it starts, and gives its time.
/// Throws ProgramError if two units use one slot of a ring at once and one of them writes it.
Ticks execute(const ChipLayout& machine, const Program& program, Storage& storage);

}  // namespace ridgebench::emulation
