#pragma once
#include <optional>

#include "backends/backend.hpp"

namespace ridgebench {

struct Metered {
  double watts = 0;  ///< Gross: idle power included.
  Seconds launch;    ///< The mean time per launch, which a power cap may lengthen.
  Seconds window;    ///< From the first update of the counter to the last.
  Count updates = 0;
  double busy_share = 0;  ///< The device's duty cycle: low if the host could not keep up.
  std::optional<double> sampled_watts;  ///< The power sensor's mean over the same time.
};

/// Runs the layer without pause for `window`, or for as much longer as ten updates of the energy
/// counter take. Absent if the device has none, or if it stands still. `launch` is the time of one
/// launch.
[[nodiscard]] std::optional<Metered> meter(Launcher& launcher, Seconds launch, Seconds window);

/// Meters the idle device in the same way.
[[nodiscard]] std::optional<double> idle_watts(Launcher& launcher, Seconds window);

}  // namespace ridgebench
