#include "backends/cpu/grids/elastic_solver.hpp"

#include <cmath>
#include <variant>

#include "backends/cpu/grids/elastic_grid.hpp"
#include "backends/cpu/grids/rounding.hpp"
#include "backends/cpu/grids/tuning.hpp"
#include "backends/cpu/team.hpp"
#include "backends/cpu/topology.hpp"
#include "backends/memory_limits.hpp"

namespace ridgebench::cpu {
namespace {

using elastic::Field;
using elastic::Survey;

constexpr Count kBatch = 64;  // Steps per batch, which bounds the buffered samples.

Axes axes_of(const elastic::Cell& cell) { return {cell[2], cell[1], cell[0]}; }

/// One velocity element that a source drives or a receiver samples.
struct Tap {
  std::size_t owner;
  int axis;  ///< 0 for x.
  Axes cell;
  double weight;
};

void add_taps(std::vector<Tap>& taps, const Survey& survey, std::size_t owner,
              const elastic::Triple& position) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const auto& [cell, weight] : survey.around(static_cast<Field>(axis), position))
      taps.push_back({owner, axis, axes_of(cell), weight});
  }
}

/// Calls `visit(index)` for the taps in a box. `taps` must be sorted by cell.
template <class Visit>
void each_tap(const std::vector<Tap>& taps, const Box& box, Visit visit) {
  for (auto tap = std::ranges::lower_bound(taps, box.begin, {}, &Tap::cell);
       tap != taps.end() && tap->cell[0] < box.end[0]; ++tap) {
    if (box.holds(tap->cell)) visit(tap - taps.begin());
  }
}

/// Fields and materials are scaled to be of order 1, so that they fit f16's range.
template <class T>
class Propagator {
 public:
  Propagator(const Survey& survey, const SolverOptions& options, int threads)
      : survey_(survey),
        storage_(options.storage),
        threads_(threads),
        layer_{.grid = {3, axes_of(survey.cells)}, .steps = kBatch},
        blocking_(blocking_for<ElasticGrid<T>>(layer_, threads_)),
        grid_(layer_, threads_),
        seismograms_(survey.receivers.size()) {
    for (Count z = 0; z < survey.cells[2]; ++z)
      impedance_ = std::max(impedance_, survey.stratum_of(z).density * survey.stratum_of(z).vp);
    fill_materials();
    for (std::size_t i = 0; i < survey.sources.size(); ++i)
      add_taps(source_taps_, survey, i, survey.sources[i].position);
    for (std::size_t i = 0; i < survey.receivers.size(); ++i)
      add_taps(receiver_taps_, survey, i, survey.receivers[i]);
    for (auto* taps : {&source_taps_, &receiver_taps_})
      std::ranges::stable_sort(*taps, {}, &Tap::cell);

    double strongest = 0;
    for (Tap& tap : source_taps_) {
      const auto& source = survey.sources[tap.owner];
      const double mass = survey.stratum_of(tap.cell[0]).density * std::pow(survey.spacing, 3);
      tap.weight *= source.force[tap.axis] * survey.time_step / mass;
      strongest = std::max(strongest, std::fabs(tap.weight));
    }
    unit_ = options.full_scale > 0 ? options.full_scale : (strongest > 0 ? strongest : 1);
    if (storage_ == DType::int8) unit_ /= 127;
    peaks_.resize(source_taps_.size());
  }

  void set(Field field, const std::function<double(const elastic::Triple&)>& value) {
    const double unit = unit_of(field);
    whole().each_row([&](const Axes& first, Count cells) {
      T* row = at(field, first);
      for (Count x = 0; x < cells; ++x) {
        row[x] = format_of(storage_).round(
            value(survey_.position_of(field, {x, first[1], first[0]})) / unit);
      }
    });
  }

  [[nodiscard]] std::vector<double> field(Field field) const {
    const double unit = unit_of(field);
    std::vector<double> values;
    values.reserve(layer_.grid.cells());
    whole().each_row([&](const Axes& first, Count cells) {
      for (const T value : std::span(at(field, first), cells)) values.push_back(value * unit);
    });
    return values;
  }

  void advance(Count steps) {
    for (; steps > 0; steps -= kBatch) advance_batch(std::min(steps, kBatch));
  }

  [[nodiscard]] const std::vector<elastic::Seismogram>& seismograms() const { return seismograms_; }
  [[nodiscard]] double peak() const {
    return peaks_.empty() ? 0 : std::ranges::max(peaks_) * unit_;
  }
  [[nodiscard]] int threads() const { return threads_; }

 private:
  [[nodiscard]] Box whole() const { return {.end = layer_.grid.size}; }
  [[nodiscard]] T* at(int field, const Axes& cell) const { return grid_.fields().at(field, cell); }

  [[nodiscard]] double unit_of(Field field) const {
    if (field >= elastic::kFields) throw InputError("materials come from the survey's strata");
    return field < elastic::sxx ? unit_ : unit_ * impedance_;
  }

  void fill_materials() {
    const double ratio = survey_.time_step / survey_.spacing;
    grid_.fields().each_row([&](const Axes& first, Count cells) {
      const auto [top, vp, vs, density] = survey_.stratum_of(first[0]);
      const double stiffness = ratio * density / impedance_;
      std::fill_n(at(elastic::buoyancy, first), cells, ratio * impedance_ / density);
      std::fill_n(at(elastic::lambda, first), cells, stiffness * (vp * vp - 2 * vs * vs));
      std::fill_n(at(elastic::mu, first), cells, stiffness * vs * vs);
    });
  }

  /// Threads may be at different steps, so each tap buffers its own samples. Receivers sum them
  /// afterwards, in a fixed order.
  void advance_batch(Count steps) {
    std::vector<T> samples(steps * receiver_taps_.size());

    grid_.advance(steps, blocking_, [&](Count sweep, const Box& box) {
      const Count step = sweep / 2;
      if (sweep % 2 == 0) {
        push(box, real(done_ + step) * survey_.time_step);
        round_fields(box, elastic::vx, elastic::sxx);
        each_tap(receiver_taps_, box, [&](Count i) {
          samples[i * steps + step] = *at(receiver_taps_[i].axis, receiver_taps_[i].cell);
        });
      } else {
        round_fields(box, elastic::sxx, elastic::kFields);
        each_tap(source_taps_, box, [&](Count i) {
          for (int field = 0; field < elastic::kFields; ++field)
            peaks_[i] = std::max(peaks_[i], std::fabs(*at(field, source_taps_[i].cell)));
        });
      }
    });
    for (auto& seismogram : seismograms_) seismogram.resize(done_ + steps);
    const T* sample = samples.data();
    for (const Tap& tap : receiver_taps_) {
      for (Count step = 0; step < steps; ++step)
        seismograms_[tap.owner][done_ + step][tap.axis] += tap.weight * unit_ * *sample++;
    }
    done_ += steps;
  }

  void push(const Box& box, double time) {
    each_tap(source_taps_, box, [&](Count i) {
      const Tap& tap = source_taps_[i];
      *at(tap.axis, tap.cell) += tap.weight / unit_ * survey_.sources[tap.owner].pulse(time);
    });
  }

  void round_fields(const Box& box, int first_field, int end_field) {
    if constexpr (std::is_same_v<T, float>) {
      if (storage_ == DType::f32) return;
      with_vectors<T>([&]<class S>(S /*tag*/) {
        for (int field = first_field; field < end_field; ++field) {
          box.each_row([&](const Axes& first, Count cells) {
            round_vectors<S>(storage_, at(field, first), cells);
          });
        }
      });
    }
  }

  Survey survey_;
  DType storage_;
  int threads_;
  Elastic layer_;
  Blocking blocking_;
  ElasticGrid<T> grid_;
  double impedance_ = 0;
  double unit_ = 1;
  std::vector<Tap> source_taps_;
  std::vector<Tap> receiver_taps_;
  std::vector<T> peaks_;  ///< One for each of `source_taps_`.
  std::vector<elastic::Seismogram> seismograms_;
  Count done_ = 0;
};

}  // namespace

struct ElasticSolver::State {
  std::variant<Propagator<float>, Propagator<double>> propagator;
};

ElasticSolver::ElasticSolver(const Survey& survey, const SolverOptions& options) {
  validate(survey);
  const int threads = team_size(options.threads);
  if (!std::isfinite(options.full_scale) || options.full_scale < 0)
    throw InputError(concat("the full scale must be positive or 0, not ", options.full_scale));
  const auto start = [&]<class T>(T /*tag*/) {
    if (const auto refusal =
            refuse_if_too_large(ElasticGrid<T>::bytes({{3, axes_of(survey.cells)}})))
      throw InputError(refusal->reason);
    const Team team(threads);
    state_ = std::make_unique<State>(State{Propagator<T>(survey, options, threads)});
  };
  if (options.storage == DType::f64) {
    start(double{});
  } else {
    start(float{});
  }
}

ElasticSolver::ElasticSolver(ElasticSolver&& other) noexcept = default;
ElasticSolver& ElasticSolver::operator=(ElasticSolver&& other) noexcept = default;
ElasticSolver::~ElasticSolver() = default;

void ElasticSolver::set(Field field, const std::function<double(const elastic::Triple&)>& value) {
  std::visit([&](auto& propagator) { propagator.set(field, value); }, state_->propagator);
}

void ElasticSolver::advance(Count steps) {
  if (steps < 0) throw InputError(concat("cannot advance by ", steps, " steps"));
  std::visit(
      [&](auto& propagator) {
        const Team team(propagator.threads());  // Ahead of a wave, values pass through denormals.
        propagator.advance(steps);
      },
      state_->propagator);
}

std::vector<double> ElasticSolver::field(Field field) const {
  return std::visit([&](const auto& propagator) { return propagator.field(field); },
                    state_->propagator);
}

const std::vector<elastic::Seismogram>& ElasticSolver::seismograms() const {
  return *std::visit([](const auto& propagator) { return &propagator.seismograms(); },
                     state_->propagator);
}

double ElasticSolver::peak() const {
  return std::visit([](const auto& propagator) { return propagator.peak(); }, state_->propagator);
}

}  // namespace ridgebench::cpu
