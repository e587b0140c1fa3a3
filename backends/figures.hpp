#pragma once
#include <algorithm>

#include "roofline/device.hpp"

// For writing a family's table of devices.
namespace ridgebench {

using Figures = std::vector<Figure>;

/// `figures`, and then those of `rest` whose keys it lacks.
[[nodiscard]] inline Figures completed(Figures figures, const Figures& rest) {
  for (const Figure& figure : rest) {
    if (std::ranges::find(figures, figure.key, &Figure::key) == figures.end())
      figures.push_back(figure);
  }
  return figures;
}

/// A figure that calibration may fit, in one place for all the chips of a family.
struct Tunable {
  const char* key;
  const char* meaning;
  double least;
  double most;

  [[nodiscard]] Figure at(double value, Basis basis, std::string source) const {
    return {key, value, basis, std::move(source), {least, most}};
  }
  [[nodiscard]] Figure fitted(double value) const { return at(value, Basis::fitted, meaning); }
  [[nodiscard]] Figure assumed(double value) const { return at(value, Basis::assumed, meaning); }
};

/// For a chip whose timings cannot tell: what was found on `sibling`, as assumptions.
[[nodiscard]] inline Figures borrowed(Figures figures, std::string_view sibling) {
  for (Figure& figure : figures) {
    if (figure.basis == Basis::assumed) continue;
    figure.source += concat(figure.basis == Basis::fitted ? ", as fitted on " : ", on ", sibling);
    figure.basis = Basis::assumed;
  }
  return figures;
}

/// Closes figures to calibration, which fits at most ten of a chip's.
[[nodiscard]] inline Figures fixed(Figures figures) {
  for (Figure& figure : figures) figure.range.clear();
  return figures;
}

}  // namespace ridgebench
