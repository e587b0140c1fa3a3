#pragma once
#include <functional>
#include <span>

#include "backends/emulation/engine/program.hpp"

// The unfolded run: every instruction, in the order in which they start.
namespace ridgebench::emulation {

/// The ring slot and the loop position at a unit's last wait on a flag.
struct Latch {
  int slot = 0;
  Position position{};
};

struct Issue {
  const Instruction& instruction;
  const Position& position;
  std::span<const Latch> latches;  ///< By flag.
  Count core;
  Ticks start;  ///< From the start of the program.
};

/// Calls `visit` for each instruction until it returns false, and returns the time reached. A
/// kernel's cores are independent, so they are simulated one after another. Throws ProgramError on
/// a deadlock or a flag that is set twice.
Ticks schedule(const ChipLayout& machine, const Program& program,
               const std::function<bool(const Issue&)>& visit);

}  // namespace ridgebench::emulation
