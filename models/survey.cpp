#include "models/survey.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ridgebench::elastic {
namespace {

constexpr double kCourantLimit = std::numbers::inv_sqrt3 / (kNear - kFar);

/// How far each field's elements lie from their cell's centre, in cells.
constexpr std::array<Triple, kOperands> kShifts{{{-0.5, 0, 0},
                                                 {0, 0.5, 0},
                                                 {0, 0, 0.5},
                                                 {},
                                                 {},
                                                 {},
                                                 {-0.5, 0.5, 0},
                                                 {-0.5, 0, 0.5},
                                                 {0, 0.5, 0.5}}};

void require_positive(const std::string& name, double value) {
  if (!std::isfinite(value) || value <= 0)
    throw InputError(concat(name, " must be a positive number, not ", value));
}

void require_inside(const Survey& survey, const std::string& name, const Triple& position) {
  for (std::size_t a = 0; a < 3; ++a) {
    const double extent = real(survey.cells[a] - 1) * survey.spacing;
    if (std::isnan(position[a]) || position[a] < 0 || position[a] > extent) {
      throw InputError(concat(name, " is outside the grid: its ", "xyz"[a], " is ", position[a],
                              " m, and the grid spans 0 to ", extent, " m"));
    }
  }
}

void check_strata(const std::vector<Stratum>& strata) {
  if (strata.empty() || strata[0].top != 0)
    throw InputError("a survey needs a first stratum whose top is 0");
  for (std::size_t i = 0; i < strata.size(); ++i) {
    const Stratum& stratum = strata[i];
    const std::string name = concat("stratum ", i + 1, "'s ");
    require_positive(name + "vp", stratum.vp);
    require_positive(name + "density", stratum.density);
    if (i > 0)
      require_positive(name + "depth below the one before", stratum.top - strata[i - 1].top);
    const double most = stratum.vp * std::numbers::sqrt3 / 2;
    if (std::isnan(stratum.vs) || stratum.vs < 0 || stratum.vs >= most) {
      throw InputError(concat(name, "vs must be at least 0 and below ", most,
                              " m/s, where its bulk modulus vanishes, not ", stratum.vs));
    }
  }
}

}  // namespace

double Source::pulse(double time) const {
  const double phase = std::numbers::sqrt2 * std::numbers::pi * frequency * (time - delay());
  return -phase * std::exp((1 - phase * phase) / 2);
}

double Survey::step_limit() const {
  double fastest = 0;
  for (const Stratum& stratum : strata) {
    if (stratum.top <= real(cells[2] - 1) * spacing) fastest = std::max(fastest, stratum.vp);
  }
  return kCourantLimit * spacing / fastest;
}

const Stratum& Survey::stratum_of(Count plane) const {
  return *std::prev(std::ranges::upper_bound(strata, real(plane) * spacing, {}, &Stratum::top));
}

Triple Survey::position_of(Field field, const Cell& cell) const {
  Triple position{};
  for (std::size_t a = 0; a < 3; ++a) position[a] = (real(cell[a]) + kShifts[field][a]) * spacing;
  return position;
}

std::vector<Survey::Share> Survey::around(Field field, const Triple& position) const {
  std::vector<Share> shares{{{}, 1}};
  for (std::size_t a = 0; a < 3; ++a) {
    const double at = position[a] / spacing - kShifts[field][a];
    const Count first = static_cast<Count>(std::floor(at)) - 1;
    std::vector<Share> spread;
    for (Count i = std::max<Count>(first, 0); i < std::min(first + 4, cells[a]); ++i) {
      double lagrange = 1;
      for (Count j = first; j < first + 4; ++j)
        lagrange *= j == i ? 1 : (at - real(j)) / real(i - j);
      if (lagrange == 0) continue;
      for (Share share : shares) {
        share.cell[a] = i;
        share.weight *= lagrange;
        spread.push_back(share);
      }
    }
    shares = std::move(spread);
  }
  return shares;
}

void validate(const Survey& survey) {
  for (std::size_t a = 0; a < 3; ++a)
    require_positive(concat("the cells along ", "xyz"[a]), real(survey.cells[a]));
  (void)product({survey.cells[0], survey.cells[1], survey.cells[2], kOperands, 8});
  require_positive("the spacing", survey.spacing);
  require_positive("the time step", survey.time_step);
  check_strata(survey.strata);
  if (const double limit = survey.step_limit(); survey.time_step > limit) {
    throw InputError(concat("a time step of ", survey.time_step, " s is unstable: the limit is ",
                            limit, " s, at which the Courant number vp dt / h is ", kCourantLimit));
  }
  for (std::size_t i = 0; i < survey.sources.size(); ++i) {
    const auto& [position, force, frequency] = survey.sources[i];
    const std::string name = concat("source ", i + 1);
    require_inside(survey, name, position);
    require_positive(name + "'s frequency", frequency);
    require_positive(name + "'s force",
                     std::sqrt(force[0] * force[0] + force[1] * force[1] + force[2] * force[2]));
  }
  for (std::size_t i = 0; i < survey.receivers.size(); ++i)
    require_inside(survey, concat("receiver ", i + 1), survey.receivers[i]);
}

double misfit(const Seismogram& seismogram, const Seismogram& truth) {
  if (seismogram.size() != truth.size()) {
    throw InputError(concat("cannot compare seismograms of ", seismogram.size(), " and ",
                            truth.size(), " samples"));
  }
  double difference = 0;
  double whole = 0;
  for (std::size_t n = 0; n < truth.size(); ++n) {
    for (std::size_t a = 0; a < 3; ++a) {
      difference += std::pow(seismogram[n][a] - truth[n][a], 2);
      whole += std::pow(truth[n][a], 2);
    }
  }
  return difference == 0 ? 0 : std::sqrt(difference / whole);
}

}  // namespace ridgebench::elastic
