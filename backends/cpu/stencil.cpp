#include "backends/cpu/kernels.hpp"
#include "backends/cpu/own_launcher.hpp"
#include "backends/cpu/padded_grid.hpp"
#include "models/stencil_weights.hpp"

namespace ridgebench::cpu {
namespace {

/// A 3-D star with its radius known, so that the weights stay in registers.
template <class T, int kRadius>
struct Star {
  std::array<T, kRadius + 1> weights;
  Count plane;
  Count row;

  template <class S>
  auto apply(const T* u) const {
    auto total = weights[0] * S::load(u);
    for (int d = 1; d <= kRadius; ++d) {
      total += weights[d] *
               ((S::load(u - d) + S::load(u + d)) + (S::load(u - d * row) + S::load(u + d * row)) +
                (S::load(u - d * plane) + S::load(u + d * plane)));
    }
    return total;
  }
};

/// The 27-point box; its weights are the centre's, the faces', the edges' and the corners'.
template <class T>
struct Box27 {
  std::array<T, 4> weights;
  Count plane;
  Count row;

  template <class S>
  auto apply(const T* u) const {
    const auto faces = [&](const T* p) {
      return (S::load(p - row) + S::load(p + row)) + (S::load(p - plane) + S::load(p + plane));
    };
    const auto edges = [&](const T* p) {
      return (S::load(p - plane - row) + S::load(p - plane + row)) +
             (S::load(p + plane - row) + S::load(p + plane + row));
    };
    return weights[0] * S::load(u) + weights[1] * (faces(u) + (S::load(u - 1) + S::load(u + 1))) +
           weights[2] * (edges(u) + (faces(u - 1) + faces(u + 1))) +
           weights[3] * (edges(u - 1) + edges(u + 1));
  }
};

template <class T>
struct Ring {
  T weight;
  std::vector<Count> offsets;
};

/// Any stencil, from its list of points.
template <class T>
struct AnyShape {
  std::span<const Ring<T>> rings;

  template <class S>
  auto apply(const T* u) const {
    typename S::Vector total{};
    for (const auto& ring : rings) {
      typename S::Vector points{};
      for (const Count offset : ring.offsets) points += S::load(u + offset);
      total += ring.weight * points;
    }
    return total;
  }
};

template <class T>
class StencilLauncher final : public OwnLauncher {
 public:
  StencilLauncher(const Stencil& stencil, const Request& request)
      : OwnLauncher(request),
        stencil_(stencil),
        wave_(stencil.form == StencilForm::wave),
        grid_(stencil.grid.size, stencil_reach(stencil), fields(stencil)) {
    grid_.fill(0, request.problem, operand::kInput);
    grid_.fill(1, request.problem, wave_ ? operand::kPrevious : operand::kInput);
    if (wave_) grid_.fill(kMedium, request.problem, operand::kMedium);
    const auto [plane, row, one] = grid_.strides();
    for (const auto& ring : stencil_rings(stencil, request.problem.dtype())) {
      rings_.push_back({static_cast<T>(ring.weight), {}});
      for (const auto& [z, y, x] : ring.offsets)
        rings_.back().offsets.push_back(z * plane + y * row + x);
    }
    const auto& caches = topology().caches;
    stream_ =
        !caches.empty() && request.problem.footprint() > caches.back().capacity(request.threads);
  }

  static double bytes(const Stencil& stencil, const Request& /*request*/) {
    return PaddedGrid<T>::bytes(stencil.grid.size, stencil_reach(stencil), fields(stencil));
  }

  std::vector<double> read(std::span<const Count> indices) override {
    return grid_.read(current_, indices);
  }

 private:
  static constexpr int kMedium = 2;
  static int fields(const Stencil& stencil) { return stencil.form == StencilForm::wave ? 3 : 2; }

  void launch(Count /*copy*/) override {
    const bool star = stencil_.shape == StencilShape::star;
    if (stencil_.grid.rank == 3) {
      if (star && stencil_.radius == 1) return run_steps(fixed<Star<T, 1>>());
      if (star && stencil_.radius == 2) return run_steps(fixed<Star<T, 2>>());
      if (star && stencil_.radius == 4) return run_steps(fixed<Star<T, 4>>());
      if (!star && stencil_.radius == 1) return run_steps(fixed<Box27<T>>());
    }
    run_steps(AnyShape<T>{rings_});
  }

  template <class Shape>
  [[nodiscard]] Shape fixed() const {
    Shape shape{{}, grid_.strides()[0], grid_.strides()[1]};
    for (std::size_t i = 0; i < shape.weights.size(); ++i) shape.weights[i] = rings_[i].weight;
    return shape;
  }

  template <class Shape>
  void run_steps(const Shape& shape) {
#pragma omp parallel
    for (Count step = 0; step < stencil_.steps; ++step) {
      const int from = static_cast<int>((current_ + step) % 2);
      with_simd([&](auto bytes) { sweep<Simd<T, bytes.value>>(shape, from); });
#pragma omp barrier
    }
    current_ = static_cast<int>((current_ + stencil_.steps) % 2);
  }

  /// The wave form overwrites u_old in place. The heat form only writes its output, so past the
  /// last cache it streams it, which saves a third of the traffic.
  template <class S, class Shape>
  void sweep(const Shape shape, int from) const {
    const auto tail = S::first_lanes(grid_.width() % S::kLanes);
    grid_.each_row(
        2 * stencil_.radius + (wave_ ? 3 : 2), [&](Count offset, Count, Count x, Count end) {
          const T* u = grid_.field(from) + offset;
          T* next = grid_.field(1 - from) + offset;
          const T* medium = wave_ ? grid_.field(kMedium) + offset : nullptr;
          const auto heat = [&] { return shape.template apply<S>(u + x); };
          const auto wave = [&] {
            return T{2} * S::load(u + x) - S::load(next + x) + S::load(medium + x) * heat();
          };
          if (wave_) {
            for (; x + S::kLanes <= end; x += S::kLanes) S::store(next + x, wave());
          } else if (stream_) {
            for (; x + S::kLanes <= end; x += S::kLanes) S::stream(next + x, heat());
          } else {
            for (; x + S::kLanes <= end; x += S::kLanes) S::store(next + x, heat());
          }
          if (x < end) S::store(next + x, tail * (wave_ ? wave() : heat()));
        });
    finish_streams();
  }

  Stencil stencil_;
  bool wave_;
  bool stream_ = false;
  PaddedGrid<T> grid_;
  std::vector<Ring<T>> rings_;
  int current_ = 0;
};

}  // namespace

Answer prepare_stencil(const Stencil& stencil, const Request& request) {
  return make_own_launcher<StencilLauncher>(stencil, request);
}

}  // namespace ridgebench::cpu
