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

/// The elements that a matrix takes with its padding.
[[nodiscard]] double padded_elements(Padding padding, Count outer, Count inner);

/// A tensor's bytes on the way to a core, for each byte there: 1 if it is kept on the chip.
[[nodiscard]] double transfer_packing(const Setting& setting, int tensor);

/// What a kernel's cores together move of one tensor, in bytes off the chip.
struct Traffic {
  double cores = 1;
  double moved = 0;
  double unique = 0;
  double passes = 1;    ///< Over the unique bytes; cores that read at the same time make one.
  double live = 0;      ///< What the cache must hold for a later pass to hit.
  double crowding = 0;  ///< How far its rows fall into the same slices of the cache, up to 1.
};

/// The cost of a tensor's transfers, with their share of the bandwidth and their cache hits.
struct Route {
  Cause cause = Cause::inputs;
  Ticks start = 0;
  double ticks_per_byte = 0;
  Work per_byte{};
  Work total{};  ///< Of all the cores.

  [[nodiscard]] Ticks ticks(double bytes) const;
  [[nodiscard]] Work work(double bytes) const;
};

/// A resident tensor's route is free.
[[nodiscard]] Route route_of(const Setting& setting, const MemorySystem& memory, int tensor,
                             bool outgoing, const Traffic& traffic);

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
  [[nodiscard]] const Work& total() const { return route_.total; }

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
  double packing_;
  Route route_;
  double least_ticks_ = 0;
  std::optional<Ring> ring_;
  Count offset_ = 0;
};

/// The time that the shared cache, DRAM and the host link need for that traffic.
[[nodiscard]] Ticks shared_floor(const MemorySystem& memory, const Work& traffic);

/// A row-major block of `shape`, along `axes`, in a buffer of the core.
[[nodiscard]] View dense_view(const Region& region, Encoding format, const Shape& shape,
                              AxisSet axes);

/// The view, in the slot of the ring that its unit got by waiting on `anchor`.
[[nodiscard]] View in_ring(const Ring& ring, int anchor, View view);
[[nodiscard]] inline View filling(const Ring& ring, View view) {
  return in_ring(ring, ring.free, std::move(view));
}
[[nodiscard]] inline View reading(const Ring& ring, View view) {
  return in_ring(ring, ring.full, std::move(view));
}

/// A row-major block in a ring, for the unit that waits on `anchor`. Inner loops move within it.
[[nodiscard]] View dense_view(const Ring& ring, int anchor, Encoding format, const Shape& shape,
                              AxisSet axes);

}  // namespace ridgebench::emulation
