#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "backends/cpu/grids/elastic_solver.hpp"
#include "backends/cpu/grids/rounding.hpp"

namespace ridgebench::cpu {
namespace {

using elastic::Field;
using elastic::Seismogram;
using elastic::Survey;
using elastic::Triple;

constexpr elastic::Stratum kGranite{0, 6000, 3460, 2700};

Survey cube(Count cells) {
  return {.cells = {cells, cells, cells}, .spacing = 100, .time_step = 0.008, .strata = {kGranite}};
}

Survey layered() {
  Survey survey = cube(0);
  survey.cells = {21, 18, 26};
  survey.strata = {{0, 3000, 1500, 2000}, {900, 4500, 2600, 2400}, {1700, 6000, 3460, 2700}};
  return survey;
}

/// When the x velocity is most negative, between samples.
double main_lobe(const Seismogram& seismogram, double time_step) {
  const auto least = std::ranges::min_element(seismogram, {}, [](const Triple& v) { return v[0]; });
  const Count n = least - seismogram.begin();
  const double before = seismogram.at(n - 1)[0];
  const double after = seismogram.at(n + 1)[0];
  return (real(n) + 0.5 + (before - after) / (2 * (before - 2 * (*least)[0] + after))) * time_step;
}

/// The x velocity at `offset` from a force along x in a full space: Stokes's solution (Aki and
/// Richards, Quantitative Seismology, chapter 4), differentiated numerically.
double stokes(const elastic::Source& source, const Triple& offset, double time) {
  const auto [top, vp, vs, density] = kGranite;
  const double r = std::hypot(offset[0], offset[1], offset[2]);
  const double along = std::pow(offset[0] / r, 2);
  const auto displacement = [&, vp = vp, vs = vs](double t) {
    constexpr int kSlices = 200;
    const double width = (r / vs - r / vp) / kSlices;
    double near = 0;
    for (int i = 0; i < kSlices; ++i) {
      const double lag = r / vp + (i + 0.5) * width;
      near += lag * source.pulse(t - lag) * width;
    }
    return (3 * along - 1) * near / (r * r * r) + along * source.pulse(t - r / vp) / (vp * vp * r) +
           (1 - along) * source.pulse(t - r / vs) / (vs * vs * r);
  };
  return source.force[0] / (4 * std::numbers::pi * density) *
         (displacement(time + 1e-5) - displacement(time - 1e-5)) / 2e-5;
}

TEST(ElasticSolver, WavesArriveOnTimeAndWithStokessAmplitudes) {
  Survey survey = cube(0);
  survey.cells = {96, 96, 80};  // No reflection arrives in time.
  const elastic::Source source{{3730, 3710, 3960}, {1e12, 0, 0}, 3};
  survey.sources = {source};
  const std::vector<Triple> offsets{{2000, 0, 0}, {3000, 0, 0}, {0, 2000, 0}, {0, 3000, 0}};
  for (const auto& [x, y, z] : offsets) survey.receivers.push_back({3730 + x, 3710 + y, 3960 + z});
  ElasticSolver solver(survey, {.storage = DType::f32});
  solver.advance(170);
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const Seismogram& found = solver.seismograms()[i];
    const double travel = offsets[i][0] / kGranite.vp + offsets[i][1] / kGranite.vs;
    const double late = main_lobe(found, survey.time_step) - (source.delay() + travel);
    Seismogram exact(found.size());
    for (Count n = 0; n < std::ssize(exact); ++n)
      exact[n][0] = stokes(source, offsets[i], (real(n) + 0.5) * survey.time_step);
    EXPECT_LT(std::fabs(late), 2 * survey.time_step) << i;
    EXPECT_LT(elastic::misfit(found, exact), 0.04) << i;
    RecordProperty(concat("late_s_", i), concat(late));
    RecordProperty(concat("misfit_", i), concat(elastic::misfit(found, exact)));
  }
}

/// Takes a step, and gives the energy density at its start, summed over cells.
double step_energy(ElasticSolver& solver, const Survey& survey) {
  std::array<std::vector<double>, elastic::kFields> f;
  for (int i = 0; i < elastic::kFields; ++i) f[i] = solver.field(static_cast<Field>(i));
  solver.advance(1);
  const std::array later{solver.field(elastic::vx), solver.field(elastic::vy),
                         solver.field(elastic::vz)};
  long double energy = 0;
  for (Count i = 0; i < std::ssize(f[0]); ++i) {
    const auto [top, vp, vs, density] = survey.stratum_of(i / (survey.cells[0] * survey.cells[1]));
    const double mu = density * vs * vs;
    const double lambda = density * vp * vp - 2 * mu;
    double trace = 0;
    for (int a = 0; a < 3; ++a) {
      const double normal = f[elastic::sxx + a][i];
      const double shear = f[elastic::sxy + a][i];
      energy +=
          density / 2 * f[a][i] * later[a][i] + (normal * normal + 2 * shear * shear) / (4 * mu);
      trace += normal;
    }
    energy -= lambda / (3 * lambda + 2 * mu) * trace * trace / (4 * mu);
  }
  return static_cast<double>(energy);
}

TEST(ElasticSolver, ConservesEnergyInStrataAtTheLongestStableStep) {
  Survey survey = layered();
  survey.time_step = survey.step_limit();
  ElasticSolver solver(survey, {.threads = 1});
  std::mt19937 engine(1);
  for (const Field field : {elastic::vx, elastic::vy, elastic::vz})
    solver.set(field,
               [&](const Triple&) { return std::uniform_real_distribution(-1.0, 1.0)(engine); });
  const double first = step_energy(solver, survey);
  solver.advance(1000);
  const double drift = step_energy(solver, survey) / first - 1;
  EXPECT_LT(std::fabs(drift), 1e-13);
  RecordProperty("drift", concat(drift));
}

/// The L2 error of a plane P and a plane S wave that cross a cube obliquely, in its middle, which
/// nothing from the faces has reached.
double plane_wave_error(Count cells) {
  constexpr double kSide = 2400;
  constexpr double kDuration = 0.04;
  constexpr Triple kDirection{2.0 / 7, 3.0 / 7, 6.0 / 7};
  constexpr Triple kAcross{3.0 / 7, -6.0 / 7, 2.0 / 7};
  const Count steps = cells * cells / 48;  // The error in time then falls as h^4 too.
  Survey survey = cube(cells);
  survey.spacing = kSide / real(cells);
  survey.time_step = kDuration / real(steps);
  const double mu = kGranite.density * kGranite.vs * kGranite.vs;
  const double lambda = kGranite.density * kGranite.vp * kGranite.vp - 2 * mu;
  const auto exact = [&](int field, const Triple& p, double time) {
    constexpr std::array<std::array<int, 2>, 6> kPairs{
        {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}}};
    const double way = p[0] * kDirection[0] + p[1] * kDirection[1] + p[2] * kDirection[2];
    const auto wave = [&](const Triple& motion, double speed, double dilation) {
      const double v = std::sin(2 * std::numbers::pi * (way - speed * time) / 800);
      if (field < elastic::sxx) return motion[field] * v;
      const auto [a, b] = kPairs[field - elastic::sxx];
      return -v / speed *
             ((a == b ? lambda * dilation : 0) +
              mu * (motion[a] * kDirection[b] + motion[b] * kDirection[a]));
    };
    return wave(kDirection, kGranite.vp, 1) + wave(kAcross, kGranite.vs, 0);
  };
  ElasticSolver solver(survey);
  for (int i = 0; i < elastic::kFields; ++i) {
    const double time = i < elastic::sxx ? -survey.time_step / 2 : 0;
    solver.set(static_cast<Field>(i), [&](const Triple& p) { return exact(i, p, time); });
  }
  solver.advance(steps);
  double squares = 0;
  const Count middle = cells / 3;
  for (const Field field : {elastic::vx, elastic::vy, elastic::vz}) {
    const auto values = solver.field(field);
    for (Count i = 0; i < middle * middle * middle; ++i) {
      const elastic::Cell cell{middle + i % middle, middle + i / middle % middle,
                               middle + i / middle / middle};
      squares += std::pow(
          values[(cell[2] * cells + cell[1]) * cells + cell[0]] -
              exact(field, survey.position_of(field, cell), kDuration - survey.time_step / 2),
          2);
    }
  }
  return std::sqrt(squares / std::pow(real(middle), 3));
}

TEST(ElasticSolver, ConvergesAtFourthOrder) {
  const std::array errors{plane_wave_error(24), plane_wave_error(36), plane_wave_error(48)};
  const std::array orders{std::log(errors[0] / errors[1]) / std::log(36.0 / 24),
                          std::log(errors[1] / errors[2]) / std::log(48.0 / 36)};
  for (const double order : orders) EXPECT_NEAR(order, 4, 0.1);
  RecordProperty("orders", concat(orders[0], ' ', orders[1]));
}

Survey shot() {
  Survey survey = layered();
  survey.sources = {{{1020, 830, 1240}, {1e12, -1e12, 0}, 2}};
  survey.receivers = {{1500, 400, 300}, {0, 1700, 2500}};
  return survey;
}

TEST(ElasticSolver, SeismogramsDoNotDependOnThreadsOrPauses) {
  ElasticSolver at_once(shot());
  at_once.advance(150);
  ElasticSolver stepwise(shot(), {.threads = 1});
  for (int step = 0; step < 150; ++step) stepwise.advance(1);
  EXPECT_NE(at_once.seismograms()[1].at(149)[0], 0);
  EXPECT_EQ(at_once.seismograms(), stepwise.seismograms());
}

TEST(ElasticSolver, RoundsVectorsAsTheDtypesDo) {
  std::mt19937 engine(2);
  std::vector<float> values(8192);
  for (float& value : values) {  // Few bits, so that many are ties.
    value = std::ldexp(std::uniform_int_distribution(-8192, 8192)(engine),
                       std::uniform_int_distribution(-40, 8)(engine));
  }
  for (const DType dtype : {DType::f16, DType::bf16, DType::int8}) {
    auto rounded = values;
    round_vectors<Simd<float, 64>>(dtype, rounded.data(), std::ssize(rounded));
    for (std::size_t i = 0; i < values.size(); ++i)
      ASSERT_EQ(rounded[i], format_of(dtype).round(values[i])) << values[i] << " in " << dtype;
  }
}

TEST(ElasticSolver, EachNarrowerStorageLosesMore) {
  ElasticSolver truth(shot(), {.threads = 1});
  truth.advance(200);
  double before = 0;
  for (const auto& [storage, most] :
       {std::pair{DType::f32, 1e-5}, {DType::f16, 2e-2}, {DType::bf16, 0.2}, {DType::int8, 5.0}}) {
    ElasticSolver solver(shot(), {.storage = storage, .full_scale = truth.peak(), .threads = 1});
    solver.advance(200);
    const double misfit = elastic::misfit(solver.seismograms()[0], truth.seismograms()[0]);
    EXPECT_GT(misfit, 2 * before) << storage;
    EXPECT_LT(misfit, most) << storage;
    RecordProperty(concat(storage), concat(misfit));
    before = misfit;
  }
}

TEST(ElasticSolver, RefusesABadSurveyAndNamesTheCause) {
  const auto expect_refused = [](const char* cause, void (*spoil)(Survey&)) {
    Survey survey = shot();
    spoil(survey);
    try {
      const ElasticSolver solver(survey);
      ADD_FAILURE() << "accepted: " << cause;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  };
  expect_refused("unstable: the limit is 0.00824786 s", [](Survey& s) { s.time_step = 0.00825; });
  expect_refused("the time step must be", [](Survey& s) { s.time_step = NAN; });
  expect_refused("the cells along y", [](Survey& s) { s.cells[1] = 0; });
  expect_refused("first stratum", [](Survey& s) { s.strata.clear(); });
  expect_refused("stratum 3's depth", [](Survey& s) { s.strata[2].top = 100; });
  expect_refused("stratum 1's vs", [](Survey& s) { s.strata[0].vs = 2900; });
  expect_refused("source 1's frequency", [](Survey& s) { s.sources[0].frequency = 0; });
  expect_refused("receiver 2 is outside the grid: its z",
                 [](Survey& s) { s.receivers[1][2] = 2501; });
  expect_refused("too large", [](Survey& s) { s.cells = {90000, 90000, 90000}; });
  expect_refused("too large", [](Survey& s) { s.cells = {21, 18, Count{1} << 40}; });
}

}  // namespace
}  // namespace ridgebench::cpu
