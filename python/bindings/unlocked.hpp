#pragma once
#include <pybind11/pybind11.h>

#include <chrono>
#include <mutex>

#include "backends/backend.hpp"
#include "models/interruption.hpp"

namespace ridgebench::bindings {

inline constexpr auto kBetweenLooks = std::chrono::milliseconds(50);  // Each takes the GIL.

/// Long work lets other Python threads run, and ends with what a signal's handler raises.
/// `work` must touch no Python object.
template <class Work>
auto unlocked(Work work) {
  using Clock = std::chrono::steady_clock;
  const Interruptible scope([next = Clock::now() + kBetweenLooks]() mutable {
    if (Clock::now() < next) return false;
    next = Clock::now() + kBetweenLooks;
    const pybind11::gil_scoped_acquire locked;
    return PyErr_CheckSignals() != 0;
  });
  try {
    const pybind11::gil_scoped_release released;
    return work();
  } catch (const Interrupted&) {
    throw pybind11::error_already_set();
  }
}

/// Recursive, since a progress callback may start a measurement of its own.
inline std::recursive_timed_mutex& real_devices() {
  static std::recursive_timed_mutex mutex;
  return mutex;
}

/// As `unlocked`, but threads take turns on real devices: two at once would time each other.
template <class Work>
auto unlocked_on(const Backend& backend, Work work) {
  return unlocked([&] {
    std::unique_lock turn(real_devices(), std::defer_lock);
    if (backend.device().provenance == Provenance::measured) {
      while (!turn.try_lock_for(kBetweenLooks)) stop_if_interrupted();
    }
    return work();
  });
}

}  // namespace ridgebench::bindings
