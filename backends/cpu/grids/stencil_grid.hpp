#pragma once
#include <optional>

#include "backends/cpu/grids/padded_grid.hpp"
#include "backends/cpu/grids/stencil_shapes.hpp"
#include "backends/cpu/grids/tuning.hpp"
#include "backends/cpu/grids/wavefront.hpp"
#include "models/stencil_weights.hpp"

namespace ridgebench::cpu {

/// A stencil's fields and its time stepping. Two fields alternate as input and output.
template <class T>
class StencilGrid {
 public:
  StencilGrid(const Stencil& stencil, int threads)
      : stencil_(stencil),
        threads_(threads),
        grid_(stencil.grid.size, stencil_reach(stencil), fields(stencil), threads) {
    const auto [plane, row, one] = grid_.strides();
    for (const auto& ring : stencil_rings(stencil, sizeof(T) == 4 ? DType::f32 : DType::f64)) {
      rings_.push_back({static_cast<T>(ring.weight), {}});
      for (const auto& [z, y, x] : ring.offsets)
        rings_.back().offsets.push_back(z * plane + y * row + x);
    }
  }

  static double bytes(const Stencil& stencil) {
    return PaddedGrid<T>::bytes(stencil.grid.size, stencil_reach(stencil), fields(stencil));
  }

  static TuningProblem sweeps(const Stencil& stencil, int threads) {
    return {.kernel = concat(stencil.shape, ' ', stencil.radius, ' ', stencil.form),
            .size = stencil.grid.size,
            .reach = stencil_reach(stencil),
            .steps = stencil.steps,
            .element_bytes = sizeof(T),
            .fields = fields(stencil),
            .threads = threads,
            .has_wavefront = stencil.shape == StencilShape::star && stencil.radius == 1 &&
                             stencil.grid.rank == 3 && stencil.form == StencilForm::heat};
  }

  void fill(const Problem& problem) {
    grid_.fill(current_, problem, operand::kInput);
    if (stencil_.form == StencilForm::heat) return;
    grid_.fill(1 - current_, problem, operand::kPrevious);
    grid_.fill(kMedium, problem, operand::kMedium);
  }

  void advance(Count steps, const Blocking& blocking);

  [[nodiscard]] std::vector<double> read(std::span<const Count> indices) const {
    return grid_.read(current_, indices);
  }

 private:
  static constexpr int kMedium = 2;
  static constexpr Count kAhead = 8 * PaddedGrid<T>::kLine;  // Hides DRAM's latency.
  static int fields(const Stencil& stencil) { return stencil.form == StencilForm::wave ? 3 : 2; }

  template <class Shape>
  [[nodiscard]] Shape fixed() const {
    Shape shape{};
    for (std::size_t i = 0; i < shape.weights.size(); ++i) shape.weights[i] = rings_[i].weight;
    return shape;
  }

  template <class Shape>
  void run_steps(const Shape& shape, Count steps, const Blocking& blocking) {
    const std::size_t axis = stencil_.grid.rank == 3 ? 0 : 1;
    grid_.schedule().run(steps, blocking, [&](Count step, Box box) {
      const int from = static_cast<int>((current_ + step) % 2);
      const auto slices = [&]<int kDepth> {
        for (; box.begin[axis] + kDepth <= box.end[axis]; box.begin[axis] += kDepth) {
          with_vectors<T>(
              [&]<class S>(S /*tag*/) { slice<S, kDepth>(shape, box, from, blocking.stream); });
        }
      };
      slices.template operator()<Shape::kMostDepth>();
      slices.template operator()<1>();
      if (blocking.stream) finish_streams();
    });
    current_ = static_cast<int>((current_ + steps) % 2);
  }

  /// Updates the first `kDepth` planes of a box, or rows if the grid is not 3-D. The wave form
  /// overwrites u_old in place. The heat form never reads its output, so non-temporal stores save a
  /// third of its traffic.
  template <class S, int kDepth, class Shape>
  void slice(const Shape shape, const Box& box, int from, bool stream) const {
    const bool wave = stencil_.form == StencilForm::wave;
    const bool planes = stencil_.grid.rank == 3;
    const Count row = grid_.strides()[1];
    const Count along = grid_.strides()[planes ? 0 : 1];
    const Count to_next = (1 - 2 * from) * grid_.field_stride();
    const Count to_medium = (kMedium - from) * grid_.field_stride();
    const Count radius = stencil_.grid.rank > 1 ? stencil_.radius : 0;
    const Count to_fresh = radius * along + (planes && radius < kDepth ? radius * row : 0);
    const auto tail = S::first_lanes(grid_.size()[2] % S::kLanes);
    const Count cells = box.end[2] - box.begin[2];
    T* first = grid_.at(from, box.begin);
    for (Count rows = planes ? box.end[1] - box.begin[1] : 1; rows > 0; --rows, first += row) {
      const T* end = first + cells;
      for (T* u = first; u < end; u = opaque(u + S::kLanes)) {
        if (stream && reinterpret_cast<std::uintptr_t>(u) % kCacheLine == 0) {
          const T* p = u + kAhead;
#pragma GCC unroll 8
          for (int k = 0; k < kDepth; ++k, p = opaque(p + along)) {
            __builtin_prefetch(p + to_fresh);
            if (wave) __builtin_prefetch(p + to_next);
            if (wave) __builtin_prefetch(p + to_medium);
          }
        }
        auto sums = shape.template column<S, kDepth>(u, along, row);
        const auto each = [&](auto write) {
          T* p = u;
#pragma GCC unroll 8
          for (int k = 0; k < kDepth; ++k, p = opaque(p + along)) write(p, sums[k]);
        };
        if (u + S::kLanes > end) [[unlikely]] {
#pragma GCC unroll 8
          for (int k = 0; k < kDepth; ++k) sums[k] *= tail;
        }
        if (wave) {
          each([&](T* p, const auto& sum) {
            S::store(p + to_next,
                     S::load(p + to_medium) * sum + (T{2} * S::load(p) - S::load(p + to_next)));
          });
        } else if (stream) {
          each([&](T* p, const auto& sum) { S::stream(p + to_next, sum); });
        } else {
          each([&](T* p, const auto& sum) { S::store(p + to_next, sum); });
        }
      }
    }
  }

  Stencil stencil_;
  int threads_;
  std::optional<Wavefront<T>> wavefront_;
  PaddedGrid<T> grid_;
  std::vector<Ring<T>> rings_;
  int current_ = 0;
};

template <class T>
void StencilGrid<T>::advance(Count steps, const Blocking& blocking) {
  if (blocking.wavefront) {
    if (!wavefront_ || wavefront_->blocking() != blocking) {
      wavefront_.emplace(grid_, fixed<Star<T, 3, 1>>().weights, blocking, threads_);
    }
    current_ = wavefront_->advance(current_, steps);
    return;
  }
  const int rank = stencil_.grid.rank;
  const Count radius = stencil_.radius;
  const auto run = [&](const auto& shape) { run_steps(shape, steps, blocking); };
  if (stencil_.shape == StencilShape::star || rank == 1) {
    if (rank == 3 && radius == 1) return run(fixed<Star<T, 3, 1>>());
    if (rank == 3 && radius == 2) return run(fixed<Star<T, 3, 2>>());
    if (rank == 3 && radius == 3) return run(fixed<Star<T, 3, 3>>());
    if (rank == 3 && radius == 4) return run(fixed<Star<T, 3, 4>>());
    if (rank == 2 && radius == 1) return run(fixed<Star<T, 2, 1>>());
    if (rank == 1 && radius == 1) return run(fixed<Star<T, 1, 1>>());
  } else if (rank == 3 && radius == 1) {
    return run(fixed<Box27<T>>());
  }
  run(AnyShape<T>{rings_});
}

extern template class StencilGrid<float>;
extern template class StencilGrid<double>;

}  // namespace ridgebench::cpu
