#pragma once
#include <memory>
#include <optional>
#include <utility>

#include "backends/emulation/tiling/target.hpp"

namespace ridgebench::emulation {

/// A ring buffer: slots that one unit fills and another empties, with a flag each way.
struct Ring {
  Region first_slot;
  int full = 0;
  int free = 0;
  Ticks latency = 0;
};

/// Writes one kernel. Buffers are allocated first, so that a tiling that does not fit is rejected
/// cheaply.
class Builder {
 public:
  Builder(const Setting& setting, bool with_operations);

  Region allocate(int buffer, Count bytes);
  Ring ring(const Hop& hop, int reader, Count slot_bytes);
  /// A buffer that has overflowed, if any.
  [[nodiscard]] std::optional<int> overflow() const { return overflow_; }

  /// `make` gives the instruction's Operation, and is called only if values are wanted.
  template <class Make>
  void emit(int unit, Ticks ticks, Cause cause, const Work& work, const Make& make) {
    block_->emplace_back(
        Instruction{unit, ticks, cause, work,
                    with_operations_ ? std::make_shared<const Operation>(make()) : nullptr});
  }

  /// The producer acquires a free slot and marks it full; the consumer acquires it and marks it
  /// free. Each does nothing without a ring.
  void begin_fill(const std::optional<Ring>& ring) {
    if (ring) block_->emplace_back(WaitFlag{ring->free});
  }
  void end_fill(const std::optional<Ring>& ring) {
    if (ring) block_->emplace_back(SetFlag{ring->full});
  }
  void begin_use(const std::optional<Ring>& ring) {
    if (ring) block_->emplace_back(WaitFlag{ring->full});
  }
  void end_use(const std::optional<Ring>& ring) {
    if (ring) block_->emplace_back(SetFlag{ring->free});
  }

  /// Repeats what `body` writes.
  template <class Body>
  void loop(const Span& span, const Body& body) {
    Loop written{span, {}};
    written.body.reserve(kUsualStatements);
    Block* outer = std::exchange(block_, &written.body);
    body();
    block_ = outer;
    block_->emplace_back(std::move(written));
  }

  /// Loops over the tiles of `extent` along `axes`, and calls `body` with the shape of each kind of
  /// tile: an edge that is not a whole tile is peeled off.
  template <class Body>
  void each_tile(const Shape& extent, const Shape& tile, AxisSet axes, const Body& body) {
    split(extent, tile, axes, 0, body,
          [&](const Span& span, const auto& inner) { loop(span, inner); });
  }

  /// The same, with each `chunk` on its own core, and returns the finished kernel. With
  /// `first_only` it writes only the cores that get a whole chunk, which is enough for a lower
  /// bound on the time.
  template <class Body>
  CoreKernel on_cores(const Shape& extent, const Shape& chunk, bool first_only, const Body& body) {
    std::vector<Span> spread;
    const auto core = [&](const Shape& own) {
      if (first_only && !kernel_.groups.empty()) return;
      kernel_.groups.push_back({spread, {}});
      block_ = &kernel_.groups.back().body;
      body(own);
    };
    split(extent, chunk, kParallel, 0, core, [&](const Span& span, const auto& inner) {
      spread.push_back(span);
      inner();
      spread.pop_back();
    });
    return std::move(kernel_);
  }

 private:
  static constexpr std::size_t kUsualStatements = 24;

  template <class Body, class Repeat>
  static void split(Shape extent, const Shape& tile, AxisSet axes, int axis, const Body& body,
                    const Repeat& repeat) {
    while (axis < kAxes && (!has(axes, axis) || extent[axis] <= tile[axis])) ++axis;
    if (axis == kAxes) return body(extent);
    const Count whole = extent[axis] / tile[axis];
    const Count rest = extent[axis] % tile[axis];
    const auto inner = [&] { split(extent, tile, axes, axis + 1, body, repeat); };
    extent[axis] = tile[axis];
    repeat(Span{axis, 0, whole, tile[axis]}, inner);
    extent[axis] = rest;
    if (rest > 0) repeat(Span{axis, whole * tile[axis]}, inner);
  }

  const ChipLayout& machine_;
  bool with_operations_;
  std::vector<Count> used_;
  std::optional<int> overflow_;
  CoreKernel kernel_;
  Block* block_ = nullptr;
};

/// The smallest chunk of whole granules that divides `extent` along `axes` into at most `parts`.
[[nodiscard]] Shape divide(const Shape& extent, AxisSet axes, Count parts, const Shape& granule);

/// A tile size, in whole granules, that needs as few tiles as `most` does but makes them nearly
/// equal.
[[nodiscard]] constexpr Count balanced(Count extent, Count most, Count granule = 1) {
  return extent <= most ? extent : round_up(ceil_div(extent, ceil_div(extent, most)), granule);
}

}  // namespace ridgebench::emulation
