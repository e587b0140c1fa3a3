#include "backends/cpu/grids/wavefront.hpp"

#include <omp.h>

#include <cmath>

#include "backends/cpu/simd.hpp"

namespace ridgebench::cpu {
namespace {

/// Takes one row through all the fused time levels. All the pointers are at the same x.
template <class T>
struct RowUpdate {
  const T* in;
  const T* ahead;  ///< A later row's `in`, to prefetch.
  T* centre;       ///< At the first level.
  T* oldest;
  T* out;  ///< Null if the row ends in the next level's ring.
  Count levels;
  Count row;  ///< This and `next_level` are strides in the ring buffers.
  Count next_level;
  T own;     ///< The centre's weight, over the neighbours'.
  T factor;  ///< Undoes the levels' scale.
  bool stream;

  template <class S, int kVectors>
  void vectors(Count x, const S::Vector& factors) const {
    const auto each = [](auto visit) {
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) visit(i, i * S::kLanes);
    };
    std::array<typename S::Vector, kVectors> cells;
    each([&](int i, int at) {
      if (at % PaddedGrid<T>::kLine == 0) __builtin_prefetch(ahead + x + at);
      cells[i] = S::load(in + x + at);
    });
    const T* u = centre + x;
    const T* above = u - row;
    const T* below = u + row;
    T* old = oldest + x;
    for (Count left = levels; left > 0; --left) {
      std::array<typename S::Vector, kVectors> middle;
      each([&](int i, int at) { middle[i] = S::load(u + at); });
      each([&](int i, int at) {
        auto sum =
            i == 0 ? S::load(u - 1) : S::template load_across<-1>(u + at, middle[i - 1], middle[i]);
        sum += i == kVectors - 1 ? S::load(u + at + 1)
                                 : S::template load_across<1>(u + at, middle[i], middle[i + 1]);
        sum = sum + S::load(above + at) + S::load(below + at) + S::load(old + at) + own * middle[i];
        S::store(old + at, cells[i]);
        cells[i] += sum;
      });
      u = opaque(u + next_level);
      above = opaque(above + next_level);
      below = opaque(below + next_level);
      old = opaque(old + next_level);
    }
    if (out == nullptr) {
      each([&](int i, int at) { S::store(old + at, cells[i]); });
    } else if (stream) {
      each([&](int i, int at) { S::stream(out + x + at, factors * cells[i]); });
    } else {
      each([&](int i, int at) { S::store(out + x + at, factors * cells[i]); });
    }
  }
};

/// Updates the cells [begin, end) of a row. The rest of their last vector is written as zeros.
template <class T>
void update_row(const RowUpdate<T>& asked, Count begin, Count end) {
  with_vectors<T>([&]<class S>(S /*tag*/) {
    const RowUpdate<T> row =
        asked;  // A local copy cannot alias the stores, so it stays in registers.
    const auto factors = typename S::Vector{} + row.factor;
    Count x = begin;
    const auto groups = [&]<int kVectors> {
      for (; x + kVectors * S::kLanes <= end; x += kVectors * S::kLanes) {
        row.template vectors<S, kVectors>(x, factors);
      }
    };
    groups.template operator()<sizeof(factors) == 64 ? 8 : 4>();  // As the registers allow.
    groups.template operator()<1>();
    if (x < end) row.template vectors<S, 1>(x, factors * S::first_lanes(end - x));
  });
}

}  // namespace

template <class T>
Wavefront<T>::Wavefront(const PaddedGrid<T>& grid, const std::array<T, 2>& weights,
                        const Blocking& blocking, int threads)
    : grid_(&grid),
      weights_(weights),
      blocking_(blocking),
      level_(PaddedGrid<T>::odd_lines(blocking.tile[2] + 3 * kLine)),
      row_(blocking.fused * level_),
      plane_((blocking.tile[1] + 2 * blocking.fused + 2) * row_) {
  for (int thread = 0; thread < threads; ++thread) {
    rings_.emplace_back((2 * plane_ + kLine) * Count{sizeof(T)});
  }
}

template <class T>
int Wavefront<T>::advance(int from, Count steps) const {
  const Axes& size = grid_->size();
  const Axes tile{blocking_.tile[0], blocking_.tile[1], round_up(blocking_.tile[2], kLine)};
  const Axes tiles{ceil_div(size[0], tile[0]), ceil_div(size[1], tile[1]),
                   ceil_div(size[2], tile[2])};
  for (Count passes = ceil_div(steps, blocking_.fused); passes > 0; --passes, from = 1 - from) {
    const Count fused = ceil_div(steps, passes);
    steps -= fused;
#pragma omp parallel for schedule(dynamic) num_threads(rings_.size())
    for (Count i = 0; i < tiles[0] * tiles[1] * tiles[2]; ++i) {
      const Axes index{i / tiles[2] / tiles[1], i / tiles[2] % tiles[1], i % tiles[2]};
      Box box;
      for (std::size_t a = 0; a < 3; ++a) {
        box.begin[a] = index[a] * tile[a];
        box.end[a] = std::min(box.begin[a] + tile[a], size[a]);
      }
      run_tile(box, from, fused, rings_[omp_get_thread_num()]);
    }
  }
  return from;
}

template <class T>
void Wavefront<T>::run_tile(const Box& tile, int from, Count steps, const Buffer& rings) const {
  constexpr Count kRowsAhead = 1;  // Hides DRAM's latency.
  const Axes& size = grid_->size();
  const Axes margin{steps, steps, kLine};
  Box wide;
  for (std::size_t a = 0; a < 3; ++a) {
    wide.begin[a] = std::max<Count>(tile.begin[a] - margin[a], 0);
    wide.end[a] = std::min(tile.end[a] + margin[a], size[a]);
  }
  const Count rows = wide.end[1] - wide.begin[1];
  const Count left = wide.begin[2];
  const Count width = wide.end[2] - left;
  const auto ring = [&](Count level, Count front, Count y) {
    return rings.data<T>() + front % 2 * plane_ + level * level_ + (y - wide.begin[1] + 1) * row_ +
           kLine;
  };
  std::fill_n(rings.data<T>(), rings.bytes() / Count{sizeof(T)}, T{});
  const auto factor = static_cast<T>(std::pow(weights_[1], steps));

  for (Count front = wide.begin[0]; front < tile.end[0] + steps; ++front) {
    // Past the grid's end, its halo of zeros enters at higher and higher levels.
    const Count lowest = std::max<Count>(front - size[0], 0);
    const Count highest =
        front - steps < tile.begin[0] ? std::min(steps - 1, front - wide.begin[0]) : steps;
    for (Count y = wide.begin[1]; y < wide.end[1]; ++y) {
      const Count outside = std::max({tile.begin[1] - y, y + 1 - tile.end[1], Count{0}});
      const Count top = std::min(highest, steps - outside);
      if (top < lowest) continue;
      const Count later = y - wide.begin[1] + kRowsAhead;
      RowUpdate<T> row{.in = grid_->at(from, {front - lowest, y, left}),
                       .ahead = grid_->at(from, {std::min(front + later / rows, size[0]),
                                                 wide.begin[1] + later % rows, left}),
                       .centre = ring(lowest, front + 1, y),
                       .oldest = ring(lowest, front, y),
                       .out = nullptr,
                       .levels = std::min(top, steps - 1) - lowest,
                       .row = row_,
                       .next_level = level_,
                       .own = weights_[0] / weights_[1],
                       .factor = factor,
                       .stream = blocking_.stream};
      if (top < steps) {
        update_row(row, 0, width);
      } else {
        if (left < tile.begin[2]) update_row(row, 0, tile.begin[2] - left);
        if (tile.end[2] < wide.end[2]) update_row(row, tile.end[2] - left, width);
        row.levels = steps - lowest;
        row.out = grid_->at(1 - from, {front - steps, y, left});
        update_row(row, tile.begin[2] - left, tile.end[2] - left);
      }
      // Where a row ends within a vector, the cell after it is halo.
      for (Count level = lowest; level < steps && width % kLine != 0; ++level) {
        ring(level, front, y)[width] = 0;
      }
    }
  }
  finish_streams();
}

template class Wavefront<float>;
template class Wavefront<double>;

}  // namespace ridgebench::cpu
