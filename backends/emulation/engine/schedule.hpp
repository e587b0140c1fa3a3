#pragma once
#include <functional>
#include <span>

#include "backends/emulation/engine/program.hpp"

// The unfolded run: every instruction, in the order in which they start.
namespace ridgebench::emulation {

/// What a unit knew when its last wait on a flag ended.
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

/// Calls `visit` for each instruction until it returns false, and gives the time reached. The cores
/// of a kernel never meet, so they take turns. Throws ProgramError on a deadlock or a flag that is
/// set twice.
Ticks schedule(const ChipLayout& machine, const Program& program,
               const std::function<bool(const Issue&)>& visit);

}  // namespace ridgebench::emulation
