#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ridgebench {

/// A text that outlasts a run, as one file in the cache folder. It is found again only under the
/// same key, on the same host and by the same version. Any number of processes may share it.
class CacheEntry {
 public:
  /// Keeps nothing.
  CacheEntry() = default;

  /// `kind` names a subfolder, and `key` holds all that the text depends on.
  CacheEntry(std::string_view kind, std::string_view key);

  /// Absent if the file is missing, unreadable or damaged.
  [[nodiscard]] std::optional<std::string> load() const;

  /// Replaces the file atomically. A cache that cannot be written only costs time, so failures are
  /// ignored.
  void store(std::string_view text) const;

  /// Empty if there is no cache folder.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::string heading_;
  std::filesystem::path path_;
};

}  // namespace ridgebench
