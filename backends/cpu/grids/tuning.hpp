#pragma once
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backends/cpu/grids/schedule.hpp"

namespace ridgebench::cpu {

/// What the choice of a blocking depends on.
struct TuningProblem {
  std::string kernel;  ///< Names the arithmetic: "star 4 wave".
  Axes size{};
  Axes reach{};
  Count steps = 1;
  Count per_step = 1;
  Count element_bytes = 4;
  int fields = 2;
  int threads = 1;
  bool has_wavefront = false;

  [[nodiscard]] double bytes() const {
    return real(size[0]) * real(size[1]) * real(size[2]) * real(element_bytes) * fields;
  }
};

/// The blockings worth trying, the likeliest first. A grid that the caches hold has only one.
[[nodiscard]] std::vector<Blocking> candidate_blockings(const TuningProblem& sweeps);

/// Runs steps on a grid that exists only for tuning.
using TuningRun = std::function<void(Count steps, const Blocking& blocking)>;

/// The fastest candidate, as recalled from the cache folder, or else as timed on a grid from
/// `make_trial` and then stored. Grids of about one size share an entry.
[[nodiscard]] Blocking tuned_blocking(const TuningProblem& sweeps,
                                      const std::function<TuningRun(const Axes& size)>& make_trial);

/// Tunes on a grid of zeros, since the time does not depend on the values.
template <class Fields, class Kind>
[[nodiscard]] Blocking blocking_for(Kind layer, int threads) {
  const TuningProblem sweeps = Fields::sweeps(layer, threads);
  const auto make_trial = [&](const Axes& size) -> TuningRun {
    layer.grid.size = size;
    return [trial = std::make_shared<Fields>(layer, threads)](
               Count steps, const Blocking& blocking) { trial->advance(steps, blocking); };
  };
  return tuned_blocking(sweeps, make_trial);
}

}  // namespace ridgebench::cpu
