#pragma once
#include <filesystem>
#include <fstream>
#include <optional>

namespace ridgebench::cpu {

/// Reads the first value of a sysfs file. A list such as "0-3,8" gives its first number.
template <class T>
[[nodiscard]] std::optional<T> first_in(const std::filesystem::path& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  T value{};
  return file >> value ? std::optional(value) : std::nullopt;
}

template <class T>
[[nodiscard]] T first_in(const std::filesystem::path& path, const T& fallback) {
  return first_in<T>(path).value_or(fallback);
}

}  // namespace ridgebench::cpu
