#pragma once
#include <algorithm>
#include <span>
#include <vector>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/grids/schedule.hpp"

namespace ridgebench::cpu {

/// Fields on one grid, each with a halo of zeros. Rows start on a cache line and may be read and
/// written in whole vectors; what lies past a row's end must stay zero, as it is halo.
template <class T>
class PaddedGrid {
 public:
  static constexpr Count kLine = kCacheLine / sizeof(T);

  /// Each thread zeroes the block that it will compute, so that first touch places the pages.
  PaddedGrid(const Axes& size, const Axes& halo, int fields, int threads)
      : schedule_(size, halo, kLine, threads),
        size_(size),
        row_(row_pitch(size, halo)),
        plane_(odd_lines(row_ * (size[1] + 2 * halo[1]))),
        origin_(halo[0] * plane_ + halo[1] * row_ + round_up(halo[2], kLine)),
        field_(odd_lines(origin_ + (size[0] + halo[0]) * plane_) + 8 * kLine),
        storage_(fields * field_ * Count{sizeof(T)}) {
    for (int index = 0; index < fields; ++index)
      each_row([&](const Axes& first, Count cells) { std::fill_n(at(index, first), cells, T{}); });
  }

  /// A close upper bound on what the constructor allocates.
  static double bytes(const Axes& size, const Axes& halo, int fields) {
    const double plane = real(row_pitch(size, halo)) * real(size[1] + 2 * halo[1]) + 2 * kLine;
    return fields * sizeof(T) * (plane * real(size[0] + 2 * halo[0]) + 16 * kLine);
  }

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const Axes& size() const { return size_; }
  [[nodiscard]] Axes strides() const { return {plane_, row_, 1}; }
  [[nodiscard]] Count field_stride() const { return field_; }
  [[nodiscard]] T* at(int field, const Axes& cell) const {
    return storage_.data<T>() + field * field_ + origin_ + cell[0] * plane_ + cell[1] * row_ +
           cell[2];
  }

  /// Calls `visit(first cell, cells)` for each row of each block, from the thread that owns it.
  template <class Visit>
  void each_row(Visit visit) const {
    schedule_.each_block([&](const Box& box) { box.each_row(visit); });
  }

  void fill(int field, const Problem& problem, int operand) {
    each_row([&](const Axes& first, Count cells) {
      problem.fill(operand, (first[0] * size_[1] + first[1]) * size_[2] + first[2], cells,
                   at(field, first));
    });
  }

  /// Reads by flat index into the fields from `first` on, as if they had no padding.
  [[nodiscard]] std::vector<double> read(int first, std::span<const Count> indices) const {
    std::vector<double> values;
    values.reserve(indices.size());
    for (const Count flat : indices) {
      const Count row = flat / size_[2];
      const Count plane = row / size_[1];
      values.push_back(*at(first + static_cast<int>(plane / size_[0]),
                           {plane % size_[0], row % size_[1], flat % size_[2]}));
    }
    return values;
  }

  /// Rounds up to an odd number of cache lines, so that neighbouring rows, planes and fields fall
  /// in different cache sets.
  static Count odd_lines(Count elements) { return (ceil_div(elements, kLine) | 1) * kLine; }

 private:
  /// The gap after a row is also the halo before the next.
  static Count row_pitch(const Axes& size, const Axes& halo) {
    return odd_lines(round_up(size[2], kLine) + halo[2]);
  }

  Schedule schedule_;
  Axes size_;
  Count row_;
  Count plane_;
  Count origin_;
  Count field_;
  Buffer storage_;
};

}  // namespace ridgebench::cpu
