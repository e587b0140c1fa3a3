#pragma once
#include "backends/emulation/tiling/builder.hpp"

namespace ridgebench::emulation {

/// How a job is cut: among the cores, and then into tiles on each.
struct Cut {
  const Shape& extent;
  const Shape& chunk;
  const Shape& tile;
};

/// The padded size of the patch of a tensor that a tile of `shape` needs.
[[nodiscard]] Count patch_bytes(const Access& access, Padding padding, Encoding format,
                                const Shape& shape);

/// One tensor's transfers into a core or out of it, one patch per tile. It gives a patch's cost,
/// the instruction that moves it, and the views through which other units reach it.
class Stream {
 public:
  /// `loops` are the axes whose loops enclose the transfer.
  Stream(const Setting& setting, const Access& access, Padding padding, bool outgoing,
         const Cut& cut, AxisSet loops);

  [[nodiscard]] bool resident() const { return placed_.home == Home::resident; }
  [[nodiscard]] Encoding format() const { return tensor_.format; }

  /// The size of the patch for a tile of that shape; 0 if the tensor is resident.
  [[nodiscard]] Count slot_bytes(const Shape& shape) const;
  [[nodiscard]] Ticks ticks(const Shape& shape) const;
  [[nodiscard]] Work work(const Shape& shape) const;

  /// A lower bound on one core's transfer time for a whole chunk.
  [[nodiscard]] double least_ticks() const { return least_ticks_; }
  /// The traffic of all the cores.
  [[nodiscard]] const Work& total() const { return total_; }

  /// Places its patches at `offset` in the ring's slots.
  void stage_in(const Ring& ring, Count offset);

  /// The transfer of one patch; nothing if resident.
  void move(Builder& builder, int unit, const Shape& shape) const;

  /// The view for the unit that computes on the patch of `shape`, or on the tensor itself if it has
  /// no ring.
  [[nodiscard]] View view(const Shape& shape, const std::array<Count, 3>& shift = {}) const;

 private:
  [[nodiscard]] double moved_bytes(const Shape& shape) const;
  [[nodiscard]] View in_memory() const;
  [[nodiscard]] View in_slot(const Shape& shape, int anchor) const;

  const Setting& setting_;
  const Access& access_;
  const JobTensor& tensor_;
  const Placed& placed_;
  Padding padding_;
  bool outgoing_;
  double packing_;  ///< The tensor's, unless it is kept on the chip.
  double ticks_per_byte_ = 0;
  double least_ticks_ = 0;
  Work per_byte_;
  Work total_;
  std::optional<Ring> ring_;
  Count offset_ = 0;
};

/// The time that the shared cache, DRAM and the host link need for that traffic.
[[nodiscard]] Ticks shared_floor(const MemorySystem& memory, const Work& traffic);

/// A row-major block of `shape`, along `axes`, in a buffer of the core.
[[nodiscard]] View dense_view(const Region& region, Encoding format, const Shape& shape,
                              AxisSet axes);

/// The same in a ring, for the unit that waits on `anchor`. Inner loops move within it.
[[nodiscard]] View dense_view(const Ring& ring, int anchor, Encoding format, const Shape& shape,
                              AxisSet axes);

}  // namespace ridgebench::emulation
