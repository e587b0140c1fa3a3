#include "backends/memory_limits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "backends/control_groups.hpp"

namespace ridgebench {
namespace {

namespace fs = std::filesystem;
constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// The number after `key` in a file of "key number" lines; with no key, the file's first word.
std::optional<double> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && word != key && file >> word;) {
  }
  double value = 0;
  return file >> value ? std::optional(value) : std::nullopt;
}

/// The page cache counts as used in a control group, but is given back on demand.
double left_in_group(const fs::path& group, const char* limit, const char* anonymous) {
  return number_in(group / limit).value_or(kUnlimited) -
         number_in(group / "memory.stat", anonymous).value_or(0);
}

}  // namespace

double available_memory(const fs::path& root) {
  double least = number_in(root / "proc/meminfo", "MemAvailable:").value_or(kUnlimited) * kKiB;

  for (const fs::path& group : control_groups(root, "memory")) {
    least = std::min({least, left_in_group(group, "memory.max", "anon"),
                      left_in_group(group, "memory.limit_in_bytes", "total_rss")});
  }

  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    const double mapped = number_in(root / "proc/self/status", "VmSize:").value_or(0) * kKiB;
    least = std::min(least, static_cast<double>(limit.rlim_cur) - mapped);
  }
  return std::max(least, 0.0);
}

double total_memory(const fs::path& root) {
  double least = number_in(root / "proc/meminfo", "MemTotal:").value_or(kUnlimited) * kKiB;
  for (const fs::path& group : control_groups(root, "memory")) {
    for (const char* limit : {"memory.max", "memory.limit_in_bytes"})
      least = std::min(least, number_in(group / limit).value_or(kUnlimited));
  }
  return least;
}

std::optional<Refusal> refuse_if_too_large(double bytes) {
  const double available = available_memory();
  if (bytes <= available) return std::nullopt;
  return Refusal{concat("too large for this machine's memory: it needs ", bytes_text(bytes),
                        ", and ", bytes_text(available), " is available")};
}

std::optional<Refusal> refuse_if_too_large(double bytes, const Device& device) {
  const double capacity = device["memory_gib"] * kGiB;
  if (bytes <= capacity) return std::nullopt;
  return Refusal{concat("too large for the memory of ", device.name, ": it needs ",
                        bytes_text(bytes), " of ", bytes_text(capacity))};
}

}  // namespace ridgebench
