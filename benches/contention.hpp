#pragma once
#include <chrono>
#include <filesystem>
#include <map>
#include <string>

namespace ridgebench {

/// How long this process's threads wait for a CPU, from the scheduler's statistics. The noise probe
/// is too short to notice another process that runs in time slices.
class Contention {
 public:
  explicit Contention(std::filesystem::path tasks = "/proc/self/task");

  /// The share of the time since construction in which the worst-served thread did not wait; 1 if
  /// the system does not say.
  [[nodiscard]] double served_share() const;

 private:
  std::filesystem::path tasks_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::map<std::string, double> waited_;  ///< Seconds, by thread.
};

}  // namespace ridgebench
