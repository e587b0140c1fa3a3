#pragma once
#include <functional>
#include <memory>
#include <vector>

#include "models/survey.hpp"

namespace ridgebench::cpu {

struct SolverOptions {
  /// Fields are rounded to this dtype after every update. f64 is computed in f64, the others in
  /// f32.
  DType storage = DType::f64;
  /// The velocity in m/s that is stored as 1 in floating point, and as 127 in int8; stresses are
  /// scaled by the greatest impedance. 0 takes what the strongest source gives its cell. To fill
  /// int8's range, pass `peak()` of a run in f32.
  double full_scale = 0;
  int threads = 0;  ///< 0: all cores.
};

/// Propagates elastic waves through a survey, with the kernels of the `elastic` layer. After n
/// steps the stresses are at n time steps, and the velocities half a step earlier. Fields start at
/// zero and are zero outside the grid, so its faces reflect.
class ElasticSolver {
 public:
  /// Throws InputError for a survey that is invalid, unstable, or too large for the memory.
  explicit ElasticSolver(const elastic::Survey& survey, const SolverOptions& options = {});
  ElasticSolver(ElasticSolver&& other) noexcept;
  ElasticSolver& operator=(ElasticSolver&& other) noexcept;
  ~ElasticSolver();

  /// Sets one of the nine fields, in m/s or Pa, from each element's position.
  void set(elastic::Field field, const std::function<double(const elastic::Triple&)>& value);

  void advance(Count steps);

  /// One of the nine fields as [z][y][x], in m/s or Pa.
  [[nodiscard]] std::vector<double> field(elastic::Field field) const;

  /// One for each receiver, with a sample for each step so far.
  [[nodiscard]] const std::vector<elastic::Seismogram>& seismograms() const;

  /// The greatest magnitude that a field has had in the cells around the sources, where fields are
  /// strongest, on the scale of `full_scale`.
  [[nodiscard]] double peak() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ridgebench::cpu
