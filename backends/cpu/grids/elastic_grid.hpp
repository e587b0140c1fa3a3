#pragma once
#include "backends/cpu/grids/padded_grid.hpp"
#include "backends/cpu/grids/tuning.hpp"
#include "backends/cpu/simd.hpp"
#include "models/elastic_scheme.hpp"

namespace ridgebench::cpu {

/// One vector of cells. The materials are zero past a row's end, which keeps the halo there zero.
template <class T, class S>
struct ElasticCells {
  T* first;  ///< The first cell, in field 0.
  Count field_stride;
  Axes strides;

  [[nodiscard]] T* at(int field) const { return opaque(first + field * field_stride); }

  template <elastic::Derivative kTerm>
  [[nodiscard]] auto derivative() const {
    const Count step = kTerm.axis == 2 ? 1 : strides[kTerm.axis];
    const T* f = at(kTerm.field);
    const auto value = [&](int i) { return S::load(f + (kTerm.lead + i) * step); };
    // The coefficient kNear is factored out: `material` applies it once for all terms.
    return (value(0) - value(-1)) +
           static_cast<T>(elastic::kFar / elastic::kNear) * (value(1) - value(-2));
  }

  [[nodiscard]] auto material(int field) const { return T{elastic::kNear} * S::load(at(field)); }

  void add(int field, const S::Vector& change) const {
    T* value = at(field);
    S::store(value, S::load(value) + change);
  }

  template <int kAxis>
  [[nodiscard]] auto force() const {
    constexpr auto kTerms = elastic::kVelocityTerms[kAxis];
    return derivative<kTerms[0]>() + derivative<kTerms[1]>() + derivative<kTerms[2]>();
  }

  template <int kPair>
  [[nodiscard]] auto shear() const {
    constexpr auto kTerms = elastic::kShearTerms[kPair];
    return derivative<kTerms[0]>() + derivative<kTerms[1]>();
  }

  void update_velocities() const {
    const auto buoyancy = material(elastic::buoyancy);
    add(elastic::vx, buoyancy * force<0>());
    add(elastic::vy, buoyancy * force<1>());
    add(elastic::vz, buoyancy * force<2>());
  }

  void update_stresses() const {
    const auto x = derivative<elastic::kNormalTerms[0]>();
    const auto y = derivative<elastic::kNormalTerms[1]>();
    const auto z = derivative<elastic::kNormalTerms[2]>();
    const auto pressure = material(elastic::lambda) * (x + y + z);
    const auto mu = material(elastic::mu);
    add(elastic::sxx, pressure + (mu + mu) * x);
    add(elastic::syy, pressure + (mu + mu) * y);
    add(elastic::szz, pressure + (mu + mu) * z);
    add(elastic::sxy, mu * shear<0>());
    add(elastic::sxz, mu * shear<1>());
    add(elastic::syz, mu * shear<2>());
  }
};

/// The nine fields and three materials of the elastic scheme. A step is two sweeps: the even ones
/// update the velocities, the odd ones the stresses.
template <class T>
class ElasticGrid {
 public:
  static constexpr Axes kReach{elastic::kHalo, elastic::kHalo, elastic::kHalo};

  ElasticGrid(const Elastic& layer, int threads)
      : grid_(layer.grid.size, kReach, elastic::kOperands, threads) {}

  static double bytes(const Elastic& layer) {
    return PaddedGrid<T>::bytes(layer.grid.size, kReach, elastic::kOperands);
  }

  static TuningProblem sweeps(const Elastic& layer, int threads) {
    return {.kernel = "elastic",
            .size = layer.grid.size,
            .reach = kReach,
            .steps = layer.steps,
            .per_step = 2,
            .element_bytes = sizeof(T),
            .fields = elastic::kOperands,
            .threads = threads};
  }

  [[nodiscard]] const PaddedGrid<T>& fields() const { return grid_; }

  void fill(const Problem& problem) {
    for (int field = 0; field < elastic::kOperands; ++field) grid_.fill(field, problem, field);
  }

  /// `after` is called on each box that a sweep has just written, before any later sweep reads it.
  /// It may change the box.
  void advance(Count steps, const Blocking& blocking, const Schedule::Update& after = {});

  [[nodiscard]] std::vector<double> read(std::span<const Count> indices) const {
    return grid_.read(0, indices);
  }

 private:
  template <class Update>
  void each_vector(const Box& box, Update update) const {
    with_vectors<T>([&]<class S>(S /*tag*/) {
      const Count field_stride = grid_.field_stride();
      const Axes strides = grid_.strides();
      box.each_row([&](const Axes& first, Count cells) {
        T* cell = grid_.at(0, first);
        for (const T* end = cell + cells; cell < end; cell = opaque(cell + S::kLanes))
          update(ElasticCells<T, S>{cell, field_stride, strides});
      });
    });
  }

  PaddedGrid<T> grid_;
};

template <class T>
void ElasticGrid<T>::advance(Count steps, const Blocking& blocking, const Schedule::Update& after) {
  grid_.schedule().run(2 * steps, blocking, [&](Count sweep, const Box& box) {
    if (sweep % 2 == 0) {
      each_vector(box, [](const auto& cells) { cells.update_velocities(); });
    } else {
      each_vector(box, [](const auto& cells) { cells.update_stresses(); });
    }
    if (after) after(sweep, box);
  });
}

extern template class ElasticGrid<float>;
extern template class ElasticGrid<double>;

}  // namespace ridgebench::cpu
