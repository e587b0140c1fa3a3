#pragma once
#include <filesystem>
#include <string>
#include <vector>

namespace ridgebench::cpu {

struct CacheLevel {
  int level = 1;
  double bytes = 0;              ///< The size of one instance.
  std::vector<int> instance_of;  ///< For each of `Topology::cpus`, the first CPU that shares it.

  /// The total bytes of the instances that the first `threads` CPUs use.
  [[nodiscard]] double capacity(int threads) const;
};

/// The processors that this process may use.
struct Topology {
  std::string model;
  std::vector<int> cpus;           ///< One for each core first, then their siblings.
  int default_threads = 1;         ///< The cores, or fewer under a container's CPU limit.
  std::vector<CacheLevel> caches;  ///< Data caches, nearest first.
  std::string governor{};          ///< The first CPU's frequency governor.
  std::string huge_pages{};        ///< The kernel's setting: always, madvise or never.
};

/// Reads /proc and /sys below `root`, for the CPUs in `allowed`.
[[nodiscard]] Topology read_topology(const std::filesystem::path& root,
                                     const std::vector<int>& allowed);

/// This machine's topology, under the affinity mask and OpenMP's limits at the first call.
[[nodiscard]] const Topology& topology();

/// The thread count for a request, where 0 is the default. Throws InputError if it exceeds the
/// CPUs.
[[nodiscard]] int team_size(int requested);

}  // namespace ridgebench::cpu
