#pragma once
#include <algorithm>
#include <array>
#include <vector>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/team.hpp"
#include "backends/cpu/topology.hpp"

namespace ridgebench::cpu {

/// Fields on one grid, each with a halo of zeros. Rows start on a cache line and may be read and
/// written in whole vectors; what lies past a row's end must stay zero, as it is halo.
template <class T>
class PaddedGrid {
 public:
  PaddedGrid(const std::array<Count, 3>& size, const std::array<Count, 3>& halo, int fields)
      : size_(size),
        row_(row_pitch(size, halo)),
        plane_(odd_lines(row_ * (size[1] + 2 * halo[1]))),
        origin_(halo[0] * plane_ + halo[1] * row_ + round_up(halo[2], kLine)),
        field_(odd_lines(origin_ + (size[0] + halo[0]) * plane_) + 8 * kLine),
        storage_(fields * field_ * Count{sizeof(T)}) {}

  /// What the constructor would allocate, a little more at most.
  static double bytes(const std::array<Count, 3>& size, const std::array<Count, 3>& halo,
                      int fields) {
    const double plane = real(row_pitch(size, halo)) * real(size[1] + 2 * halo[1]) + 2 * kLine;
    return fields * sizeof(T) * (plane * real(size[0] + 2 * halo[0]) + 16 * kLine);
  }

  [[nodiscard]] Count width() const { return size_[2]; }
  [[nodiscard]] std::array<Count, 3> strides() const { return {plane_, row_, 1}; }
  [[nodiscard]] T* field(int index) const { return storage_.data<T>() + index * field_ + origin_; }

  /// Inside a parallel region: calls `visit(offset, row number, x begin, x end)` for this thread's
  /// rows. They come in bands along y, each walked through z, so that the `live_planes` planes of a
  /// band that a kernel keeps in use stay in L2.
  template <class Visit>
  void each_row(Count live_planes, Visit visit) const {
    std::array<Count, 3> begin{};
    std::array<Count, 3> end = size_;
    const std::size_t axis =
        size_[0] >= Count{4} * omp_get_num_threads() || size_[0] > size_[1] ? 0 : 1;
    if (size_[axis] == 1) {
      const Share lines(ceil_div(size_[2], kLine));
      begin[2] = lines.begin * kLine;
      end[2] = std::min(size_[2], lines.end * kLine);
    } else {
      const Share share(size_[axis]);
      begin[axis] = share.begin;
      end[axis] = share.end;
    }
    const auto& caches = topology().caches;
    const double room = (caches.size() > 1 ? caches[1].bytes : 512 * kKiB) * 0.75;
    const Count band =
        std::max<Count>(8, static_cast<Count>(room) / (live_planes * row_ * sizeof(T)));
    for (Count first = begin[1]; first < end[1]; first += band) {
      for (Count z = begin[0]; z < end[0]; ++z) {
        for (Count y = first; y < std::min(first + band, end[1]); ++y) {
          visit(z * plane_ + y * row_, z * size_[1] + y, begin[2], end[2]);
        }
      }
    }
  }

  /// Each thread writes the rows that it will compute, which places their pages.
  void fill(int index, const Problem& problem, int operand) {
#pragma omp parallel
    each_row(1, [&](Count offset, Count row, Count begin, Count end) {
      if (begin < end)
        problem.fill(operand, row * size_[2] + begin, end - begin, field(index) + offset + begin);
    });
  }

  /// Element `flat` of the fields from `first` on, as if they had no padding.
  [[nodiscard]] std::vector<double> read(int first, std::span<const Count> indices) const {
    std::vector<double> values;
    values.reserve(indices.size());
    for (const Count flat : indices) {
      const Count row = flat / size_[2];
      const Count plane = row / size_[1];
      values.push_back(field(
          first + static_cast<int>(plane / size_[0]))[plane % size_[0] * plane_ +
                                                      row % size_[1] * row_ + flat % size_[2]]);
    }
    return values;
  }

 private:
  static constexpr Count kLine = kCacheLine / sizeof(T);

  /// An odd number of lines, so that neighbouring rows, planes and fields fall in different cache
  /// sets.
  static Count odd_lines(Count elements) { return (ceil_div(elements, kLine) | 1) * kLine; }

  /// The gap after a row is also the halo before the next.
  static Count row_pitch(const std::array<Count, 3>& size, const std::array<Count, 3>& halo) {
    return odd_lines(round_up(size[2], kLine) + halo[2]);
  }

  std::array<Count, 3> size_;
  Count row_;
  Count plane_;
  Count origin_;
  Count field_;
  Buffer storage_;
};

}  // namespace ridgebench::cpu
