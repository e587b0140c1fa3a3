#pragma once
#include <array>
#include <vector>

#include "models/elastic_scheme.hpp"
#include "models/format.hpp"

// A seismic experiment for the scheme of `elastic_scheme.hpp`, in SI units. Triples are x, y, z.
namespace ridgebench::elastic {

using Triple = std::array<double, 3>;
using Cell = std::array<Count, 3>;

/// A horizontal layer, from the depth `top` down to the next one's.
struct Stratum {
  double top = 0;
  double vp = 0;
  double vs = 0;  ///< 0 in a fluid.
  double density = 0;
};

/// A force at one point, which follows a Gaussian's derivative in time.
struct Source {
  Triple position{};
  Triple force{};        ///< At its peak, in newtons.
  double frequency = 0;  ///< Where the spectrum of the far field's velocity peaks.

  /// When the force passes through zero, and the far field's main lobe leaves.
  [[nodiscard]] double delay() const { return 1.2 / frequency; }

  /// The share of `force` that acts at that time, from -1 to 1.
  [[nodiscard]] double pulse(double time) const;
};

struct Survey {
  Cell cells{};
  double spacing = 0;
  double time_step = 0;
  std::vector<Stratum> strata{};  ///< From the top down; the first starts at 0.
  std::vector<Source> sources{};
  std::vector<Triple> receivers{};

  /// The longest stable time step.
  [[nodiscard]] double step_limit() const;

  /// The material of the cells with that index along z.
  [[nodiscard]] const Stratum& stratum_of(Count plane) const;

  /// Where that element of a field lies.
  [[nodiscard]] Triple position_of(Field field, const Cell& cell) const;

  struct Share {
    Cell cell;
    double weight;
  };
  /// The elements of a field that a point lies among, weighted for cubic interpolation.
  [[nodiscard]] std::vector<Share> around(Field field, const Triple& position) const;
};

/// Throws InputError unless the survey is physical, stable, and has its points inside the grid.
void validate(const Survey& survey);

/// The velocity at one receiver. Sample n is at (n + 1/2) time steps.
using Seismogram = std::vector<Triple>;

/// The L2 norm of the difference, as a share of `truth`'s.
[[nodiscard]] double misfit(const Seismogram& seismogram, const Seismogram& truth);

}  // namespace ridgebench::elastic
