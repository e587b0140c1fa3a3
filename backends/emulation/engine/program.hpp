#pragma once
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "backends/emulation/engine/operation.hpp"
#include "roofline/activity.hpp"

namespace ridgebench::emulation {

using Ticks = Count;  ///< Cycles of the core clock.

/// A program broke a rule of the hardware: a deadlock, a race, a buffer overrun.
class ProgramError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct BufferSpec {
  std::string name;
  Count bytes = 0;
  std::string key;  ///< The device parameter that sizes it, for messages.
};

/// One core. A dispatcher walks the program and issues instructions to the units, each of which
/// runs its own queue in order. Only flags synchronise the queues.
struct ChipLayout {
  std::vector<std::string> units;
  std::vector<BufferSpec> buffers;  ///< Memory off the core is one more, after these.
  Ticks dispatch = 1;               ///< The dispatcher's time for each instruction.
  int flag_ids = 8;                 ///< For each ordered pair of units.

  [[nodiscard]] int off_core() const { return static_cast<int>(buffers.size()); }
};

/// One-bit flags from one queue to another, `ids` of them used in rotation. Setting one that is set
/// is an error; a wait blocks until the next is set, and clears it.
struct Flag {
  int from = 0;
  int to = 0;
  int ids = 1;
  bool primed = false;  ///< All are set when the kernel starts.
  Ticks latency = 0;    ///< From the sender's last issue until its data has arrived.
};

/// What an instruction's time is spent on.
enum class Cause : std::uint8_t { matrix, vector, weights, inputs, feed, outputs };
constexpr auto names(Cause /*tag*/) {
  return std::array{"matrix", "vector", "weights", "inputs", "feed", "outputs"};
}

using Work = Activity;

struct Instruction {
  int unit = 0;
  Ticks ticks = 0;
  Cause cause = Cause::matrix;
  Work work{};
  std::shared_ptr<const Operation> operation{};  ///< Left out where only the time is wanted.
};

struct SetFlag {
  int flag;
};
struct WaitFlag {
  int flag;
};

/// Iteration i adds first + i x step to the position along `axis`.
struct Span {
  int axis = kStep;
  Count first = 0;
  Count count = 1;
  Count step = 1;
};

struct Loop;
using Statement = std::variant<Instruction, SetFlag, WaitFlag, Loop>;
using Block = std::vector<Statement>;

struct Loop {
  Span span;
  Block body;
};

/// Cores that run one body at the same time, each at its own position.
struct CoreGroup {
  std::vector<Span> spread;
  Block body;

  [[nodiscard]] double cores() const {
    double total = 1;
    for (const Span& span : spread) total *= real(span.count);
    return total;
  }
};

/// Units of which a core has several copies. Each runs every instruction, on its share of the rows.
struct Lockstep {
  unsigned units = 0;  ///< A bit for each.
  Count copies = 1;
};

/// Starts on idle cores, and ends when all are idle again.
struct CoreKernel {
  std::vector<Flag> flags;
  std::vector<CoreGroup> groups;
  Ticks launch = 0;
  /// The time that the shared memory system needs for all the cores' reads and writes. Each
  /// instruction's time includes its own share of the bandwidth; this bounds their total.
  Ticks shared_floor = 0;
  Lockstep lockstep{};
};

/// Kernels that run in turn, once for each of `steps`.
struct Stage {
  Span steps;
  std::vector<CoreKernel> kernels;
};

using Program = std::vector<Stage>;

}  // namespace ridgebench::emulation
