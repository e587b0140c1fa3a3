#pragma once
#include <cstdlib>
#include <filesystem>

namespace ridgebench {

/// `RIDGEBENCH_CACHE`, or else ridgebench/ in the user's cache folder. Empty if there is none.
[[nodiscard]] inline std::filesystem::path cache_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value != nullptr ? value : "");
  };
  if (auto own = variable("RIDGEBENCH_CACHE"); !own.empty()) return own;
  if (const auto xdg = variable("XDG_CACHE_HOME"); !xdg.empty()) return xdg / "ridgebench";
  const auto home = variable("HOME");
  return home.empty() ? home : home / ".cache/ridgebench";
}

}  // namespace ridgebench
