#pragma once
#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/kernel.hpp"
#include "models/counts.hpp"
#include "roofline/cache.hpp"
#include "roofline/record.hpp"
#include "roofline/units.hpp"

namespace ridgebench {

struct MemoryLevel {
  std::string name;  ///< "l2", "dram", ...
  BytesPerSecond bandwidth;
  double capacity_bytes = std::numeric_limits<double>::infinity();
};

/// What a device can do at best: measured on real hardware, else from its figures.
struct Roofs {
  std::map<DType, OpsPerSecond> compute;  ///< The highest peak of any unit, by dtype.
  std::vector<MemoryLevel> levels;        ///< Fastest first.
  Seconds launch;                         ///< The time of a kernel that does nothing.
};

/// Which of `Roofs::levels` hold a layer's operands.
struct Residence {
  std::size_t weights = 0;
  std::size_t activations = 0;
  /// Where the outputs are, if apart. `activations` then holds only the inputs.
  std::optional<std::size_t> outputs = std::nullopt;
  /// False if no faster level can keep weights from one recurrent step to the next.
  bool weights_stay = true;
};

/// For a hierarchy of caches in front of DRAM, the last level.
[[nodiscard]] Residence residence_in(const std::vector<MemoryLevel>& levels, const Kernel& kernel,
                                     Cache cache);

/// The device's dtypes of at least `bits`, the highest peak first. The wider wins a tie.
[[nodiscard]] std::vector<DType> dtypes_by_peak(const Roofs& roofs, int bits);

/// The least time that a layer's arithmetic takes, and that its traffic does.
struct Roof {
  double compute_s = 0;  ///< 0 if the dtype has no known peak.
  double memory_s = 0;   ///< The longest that any level needs for the bytes that pass through it.
  /// The slowest level that holds operands, unless recurrent steps wait longer for a faster one.
  std::size_t level = 0;
  Count traffic_bytes = 0;  ///< The layer's bytes, and those that its steps read or write again.

  [[nodiscard]] double seconds() const { return std::max(compute_s, memory_s); }
};

/// A stencil's fields cross their level in every step, or once for each `fused_sweeps` sweeps.
/// Each recurrent step reads again the part of its weights that the faster levels cannot hold.
[[nodiscard]] Roof roof_of(const Kernel& kernel, const Roofs& roofs, Residence residence,
                           Count fused_sweeps = 1);

/// Fills in the kernel's own fields: its layer, dtype, counts and intensity.
void describe_kernel(Record& record, const Kernel& kernel);

/// Sets the time and all that follows from it and the layer's roof. A kernel that fuses sweeps says
/// so in the record's detail "fused_sweeps".
void place_on_roof(Record& record, Seconds time, const Kernel& kernel, const Roofs& roofs,
                   Residence residence);

/// Starts a note on where a record's watts came from, or on why it has none.
inline constexpr const char* kEnergyNote = "energy: ";

/// Sets the energy fields of a record that has a time, and drops what it said of earlier watts.
void set_power(Record& record, double watts, PowerBasis basis, PowerScope scope);

/// Sets the second basis of a record that has a time.
void set_tdp(Record& record, double watts);

}  // namespace ridgebench
