#pragma once
#include <vector>

#include "backends/emulation/engine/program.hpp"

// Times a program without unrolling it: the cost depends on its length, and hardly on its loops'
// counts.
namespace ridgebench::emulation {

/// Parts of a program to count as taking no time, in order to find what they cost.
struct Waived {
  unsigned causes = 0;  ///< A bit for each Cause.
  bool latencies = false;
};

/// When one core finishes `body`. Throws ProgramError if its flags do not pair up.
[[nodiscard]] double fold(const ChipLayout& machine, const std::vector<Flag>& flags,
                          const Block& body, Waived waived = {});

/// A kernel's time, with its launch and at least its `shared_floor`. Times are whole numbers, held
/// in doubles for their minus infinity and vector max; they are exact up to `kMostTicks`.
[[nodiscard]] double fold(const ChipLayout& machine, const CoreKernel& kernel);
[[nodiscard]] double fold(const ChipLayout& machine, const Program& program);

inline constexpr double kMostTicks = 0x1p53;

/// Sums over every executed instruction.
struct Tally {
  std::vector<double> busy;  ///< Ticks, by unit.
  double instructions = 0;
  Work work;

  explicit Tally(const ChipLayout& machine) : busy(machine.units.size()) {}
  void add(const Block& body, double times = 1);
  void add(const Program& program);
};

}  // namespace ridgebench::emulation
