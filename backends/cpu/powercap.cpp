#include "backends/cpu/powercap.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <map>

#include "backends/cpu/sysfs.hpp"

namespace ridgebench::cpu {
namespace {

namespace fs = std::filesystem;

/// Collects the zones' folders by id, so that each counts once: /sys/class lists a sub-zone both
/// beside its package and inside it, and /sys/devices only inside. `intel-rapl-mmio:N` duplicates a
/// package, and is skipped.
void find_zones(const fs::path& folder, int depth, std::map<std::string, fs::path>& zones) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string id = entry->path().filename().string();
    const bool is_zone = id.starts_with("intel-rapl:");
    if (is_zone) zones.try_emplace(id, entry->path());
    if (depth > 0 && (is_zone || id == "intel-rapl")) find_zones(entry->path(), depth - 1, zones);
  }
}

struct NamedZone {
  std::string name;
  fs::path folder;

  [[nodiscard]] bool is_package() const { return name.starts_with("package-"); }
};

/// `core` and `uncore` are parts of their package; `dram` is listed under it, but is not.
std::vector<NamedZone> zones_to_sum(const fs::path& root) {
  std::map<std::string, fs::path> folders;
  find_zones(root, 2, folders);
  std::vector<NamedZone> zones;
  zones.reserve(folders.size());
  for (const auto& [id, folder] : folders) {
    zones.push_back({first_in<std::string>(folder / "name").value_or(""), folder});
  }
  const bool packages = std::ranges::any_of(zones, &NamedZone::is_package);
  std::erase_if(zones, [&](const NamedZone& zone) {
    return packages ? !zone.is_package() && zone.name != "dram" : zone.name != "psys";
  });
  if (!packages && zones.size() > 1) zones.resize(1);  // Each socket may list the same `psys`.
  return zones;
}

/// A package's TDP is the maximum of its long-term power limit.
std::optional<double> rated_watts(const std::vector<NamedZone>& zones) {
  std::optional<double> watts;
  for (const NamedZone& zone : zones) {
    if (!zone.is_package()) continue;
    const double microwatts =
        first_in<double>(zone.folder / "constraint_0_max_power_uw").value_or(0);
    if (microwatts <= 0 ||
        first_in<std::string>(zone.folder / "constraint_0_name") != "long_term") {
      return std::nullopt;
    }
    watts = watts.value_or(0) + microwatts / 1e6;
  }
  return watts;
}

std::string why_unreadable(const fs::path& counter) {
  errno = 0;
  if (!std::ifstream(counter) && errno == EACCES) {
    return concat("none: no permission to read ", counter.string(),
                  "; run as root, or have root make each zone's energy_uj readable");
  }
  return concat("none: ", counter.string(), " gives no number");
}

}  // namespace

fs::path powercap_root() {
  const char* named = std::getenv("RIDGEBENCH_POWERCAP");
  return named != nullptr && *named != '\0' ? named : "/sys/class/powercap";
}

Powercap::Powercap(const fs::path& root) {
  const auto found = zones_to_sum(root);
  tdp_w_ = rated_watts(found);
  std::vector<std::string> names;
  for (const auto& [name, folder] : found) {
    const fs::path counter = folder / "energy_uj";
    const auto now = first_in<double>(counter);
    if (!now) {  // A partial sum would be mistaken for the total.
      zones_.clear();
      summary_ = why_unreadable(counter);
      return;
    }
    zones_.push_back({counter, first_in<double>(folder / "max_energy_range_uj"), *now});
    names.push_back(name);
  }
  if (found.empty()) {
    summary_ = concat("none: no RAPL zone in ", root.string());
    return;
  }
  if (names.front() == "psys") scope_ = PowerScope::host;
  summary_ = concat("RAPL ", join(names, " + "), ", which --energy SECONDS reads");
}

std::optional<double> Powercap::joules() {
  if (zones_.empty()) return std::nullopt;
  const std::scoped_lock lock(reading_);
  bool lost = false;
  bool whole = true;
  for (Zone& zone : zones_) {
    const auto now = first_in<double>(zone.counter);
    whole = whole && now;
    if (!now) continue;
    if (*now < zone.last_uj) {
      lost = lost || zone.range_uj.value_or(0) < zone.last_uj;
      sum_uj_ += zone.range_uj.value_or(0);
    }
    sum_uj_ += *now - zone.last_uj;
    zone.last_uj = *now;
  }
  if (lost) sum_uj_ = 0;
  return whole ? std::optional(sum_uj_ / 1e6) : std::nullopt;
}

}  // namespace ridgebench::cpu
