#include "backends/cpu/topology.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <set>

#include "backends/control_groups.hpp"
#include "backends/cpu/sysfs.hpp"
#include "models/error.hpp"
#include "roofline/units.hpp"

namespace ridgebench::cpu {
namespace {

namespace fs = std::filesystem;
constexpr double kUnlimited = std::numeric_limits<double>::infinity();

std::string model_name(const fs::path& root) {
  std::ifstream file(root / "proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const auto colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown processor";
}

/// One cgroup's CPU quota in CPUs, from the files of cgroup v2 or v1.
double quota_of(const fs::path& group) {
  std::ifstream file(group / "cpu.max");
  double quota = 0;
  double period = 0;
  if (!(file >> quota >> period)) {
    quota = first_in(group / "cpu.cfs_quota_us", 0.0);
    period = first_in(group / "cpu.cfs_period_us", 0.0);
  }
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

/// The least quota of the process's groups and of those above them.
double cpu_quota(const fs::path& root) {
  double least = kUnlimited;
  for (const fs::path& group : control_groups(root, "cpu"))
    least = std::min(least, quota_of(group));
  return least;
}

/// The word in brackets: "always [madvise] never".
std::string selected_in(const fs::path& path) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (word.starts_with('[')) return word.substr(1, word.size() - 2);
  }
  return "unknown";
}

std::vector<int> allowed_cpus() {
  // Under OMP_PROC_BIND the runtime has already narrowed this thread's mask to one place.
  std::set<int> cpus;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    cpus.insert(ids.begin(), ids.end());
  }
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) CPU_ZERO(&mask);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.insert(cpu);
  }
  return cpus.empty() ? std::vector{0} : std::vector(cpus.begin(), cpus.end());
}

}  // namespace

double CacheLevel::capacity(int threads) const {
  return bytes *
         static_cast<double>(std::set(instance_of.begin(), instance_of.begin() + threads).size());
}

Topology read_topology(const fs::path& root, const std::vector<int>& allowed) {
  const auto folder = [&](int cpu) { return root / concat("sys/devices/system/cpu/cpu", cpu); };
  Topology topology{.model = model_name(root), .cpus = {}, .caches = {}};
  std::set<int> cores;
  std::vector<int> siblings;
  for (const int cpu : allowed) {
    const int core = first_in(folder(cpu) / "topology/thread_siblings_list", cpu);
    (cores.insert(core).second ? topology.cpus : siblings).push_back(cpu);
  }
  topology.default_threads = static_cast<int>(cores.size());
  topology.cpus.insert(topology.cpus.end(), siblings.begin(), siblings.end());
  topology.default_threads =
      static_cast<int>(std::clamp<double>(cpu_quota(root), 1, topology.default_threads));
  topology.governor =
      first_in<std::string>(folder(allowed.front()) / "cpufreq/scaling_governor", "unknown");
  topology.huge_pages = selected_in(root / "sys/kernel/mm/transparent_hugepage/enabled");

  for (int index = 0;; ++index) {
    const fs::path cache = concat("cache/index", index);
    const fs::path first = folder(allowed.front()) / cache;
    CacheLevel level{first_in(first / "level", 0), first_in(first / "size", 0.0) * kKiB, {}};
    if (level.level == 0) break;
    if (level.bytes == 0 || first_in<std::string>(first / "type", "") == "Instruction") continue;
    for (const int cpu : topology.cpus) {
      level.instance_of.push_back(first_in(folder(cpu) / cache / "shared_cpu_list", cpu));
    }
    topology.caches.push_back(std::move(level));
  }
  return topology;
}

const Topology& topology() {
  static const Topology machine = [] {
    Topology found = read_topology("/", allowed_cpus());
    found.cpus.resize(std::min<std::size_t>(found.cpus.size(), omp_get_thread_limit()));
    found.default_threads =
        std::min({found.default_threads, omp_get_max_threads(), omp_get_thread_limit()});
    return found;
  }();
  return machine;
}

int team_size(int requested) {
  if (requested < 0 || requested > std::ssize(topology().cpus)) {
    throw InputError(concat("cannot run ", requested, " threads: this process may use ",
                            topology().cpus.size(), " CPUs"));
  }
  return requested == 0 ? topology().default_threads : requested;
}

}  // namespace ridgebench::cpu
