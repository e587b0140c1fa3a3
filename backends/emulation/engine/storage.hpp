#pragma once
#include <cstddef>
#include <functional>
#include <vector>

#include "backends/emulation/engine/schedule.hpp"

namespace ridgebench::emulation {

/// The bytes of a core's buffers, at the hardware's sizes, and of the memory off the core.
/// They start as 0xff: NaN in every float format, so that a read of what was never written shows.
class Storage {
 public:
  Storage(const ChipLayout& machine, Count off_core_bytes);

  void write(const Region& region, Encoding format, const std::function<double(Count)>& value);
  [[nodiscard]] double read(const Region& region, Encoding format, Count index);

  /// The view's values over `extent`, row-major. Throws ProgramError if it leaves its region.
  void gather(const View& view, const Shape& extent, const Issue& issue,
              std::vector<double>& values);
  void scatter(const View& view, const Shape& extent, const Issue& issue,
               const std::vector<double>& values);

  /// The bytes that a view addresses now: in a ring, its unit's slot.
  [[nodiscard]] static Region resolve(const View& view, const Issue& issue);

 private:
  /// Elements with a constant stride in memory, which are consecutive in the instruction.
  struct Run {
    Count index;
    std::byte* data;
    Count stride;
    Count count;
  };

  std::byte* bytes_of(const Region& region);
  template <class Visit>
  void each_run(const View& view, const Shape& extent, const Issue& issue, Visit visit);

  const ChipLayout& machine_;
  std::vector<std::vector<std::byte>> buffers_;
};

}  // namespace ridgebench::emulation
