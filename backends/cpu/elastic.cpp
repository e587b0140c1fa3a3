#include "backends/cpu/kernels.hpp"
#include "backends/cpu/own_launcher.hpp"
#include "backends/cpu/padded_grid.hpp"
#include "models/elastic_scheme.hpp"

namespace ridgebench::cpu {
namespace {

using elastic::Derivative;
constexpr std::array<Count, 3> kHalo{elastic::kHalo, elastic::kHalo, elastic::kHalo};

/// One vector of cells. The materials are zero past a row's end, which keeps the halo there zero.
template <class T, class S>
struct Cells {
  T* first;  ///< In field 0.
  Count field_stride;
  std::array<Count, 3> strides;

  [[nodiscard]] T* at(int field) const { return first + field * field_stride; }

  [[nodiscard]] auto derivative(Derivative term) const {
    const Count step = term.axis == 2 ? 1 : strides[term.axis];
    const T* f = at(term.field) + term.lead * step;
    return T{elastic::kNear} * (S::load(f) - S::load(f - step)) +
           static_cast<T>(elastic::kFar) * (S::load(f + step) - S::load(f - 2 * step));
  }

  void add(int field, const S::Vector& change) const {
    S::store(at(field), S::load(at(field)) + change);
  }

  template <int kAxis>
  void update_velocity() const {
    constexpr auto kTerms = elastic::kVelocityTerms[kAxis];
    add(elastic::vx + kAxis,
        S::load(at(elastic::buoyancy)) *
            (derivative(kTerms[0]) + derivative(kTerms[1]) + derivative(kTerms[2])));
  }

  void update_normal_stresses() const {
    const auto x = derivative(elastic::kNormalTerms[0]);
    const auto y = derivative(elastic::kNormalTerms[1]);
    const auto z = derivative(elastic::kNormalTerms[2]);
    const auto pressure = S::load(at(elastic::lambda)) * (x + y + z);
    const auto twice_mu = T{2} * S::load(at(elastic::mu));
    add(elastic::sxx, pressure + twice_mu * x);
    add(elastic::syy, pressure + twice_mu * y);
    add(elastic::szz, pressure + twice_mu * z);
  }

  template <int kPair>
  void update_shear_stress() const {
    constexpr auto kTerms = elastic::kShearTerms[kPair];
    add(elastic::sxy + kPair,
        S::load(at(elastic::mu)) * (derivative(kTerms[0]) + derivative(kTerms[1])));
  }
};

template <class T>
class ElasticLauncher final : public OwnLauncher {
 public:
  ElasticLauncher(const Elastic& layer, const Request& request)
      : OwnLauncher(request),
        steps_(layer.steps),
        grid_(layer.grid.size, kHalo, elastic::kOperands) {
    for (int field = 0; field < elastic::kOperands; ++field)
      grid_.fill(field, request.problem, field);
  }

  static double bytes(const Elastic& layer, const Request& /*request*/) {
    return PaddedGrid<T>::bytes(layer.grid.size, kHalo, elastic::kOperands);
  }

  std::vector<double> read(std::span<const Count> indices) override {
    return grid_.read(0, indices);
  }

 private:
  void launch(Count /*copy*/) override {
#pragma omp parallel
    for (Count step = 0; step < steps_; ++step) {
      sweep([](const auto& cells) { cells.template update_velocity<0>(); },
            [](const auto& cells) { cells.template update_velocity<1>(); },
            [](const auto& cells) { cells.template update_velocity<2>(); });
#pragma omp barrier
      sweep([](const auto& cells) { cells.update_normal_stresses(); },
            [](const auto& cells) { cells.template update_shear_stress<0>(); },
            [](const auto& cells) { cells.template update_shear_stress<1>(); },
            [](const auto& cells) { cells.template update_shear_stress<2>(); });
#pragma omp barrier
    }
  }

  /// Each update makes its own pass over a row, so that its pointers fit the registers; what the
  /// updates share is still in L1.
  template <class... Updates>
  void sweep(Updates... updates) const {
    constexpr Count kLivePlanes = 20;  // Three fields with four planes each, and eight with one.
    with_simd([&](auto bytes) {
      using S = Simd<T, bytes.value>;
      const Count field_stride = grid_.field(1) - grid_.field(0);
      const auto strides = grid_.strides();
      grid_.each_row(kLivePlanes, [&](Count offset, Count, Count begin, Count end) {
        T* row = grid_.field(0) + offset;
        const auto pass = [&](auto update) {
          for (Count x = begin; x < end; x += S::kLanes)
            update(Cells<T, S>{row + x, field_stride, strides});
        };
        (pass(updates), ...);
      });
    });
  }

  Count steps_;
  PaddedGrid<T> grid_;
};

}  // namespace

Answer prepare_elastic(const Elastic& layer, const Request& request) {
  return make_own_launcher<ElasticLauncher>(layer, request);
}

}  // namespace ridgebench::cpu
