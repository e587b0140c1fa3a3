// A file is its heading, the text, and a hash of both.
#include "backends/cache_entry.hpp"

#include <sys/utsname.h>

#include <fstream>
#include <iomanip>
#include <random>

#include "backends/cache_folder.hpp"
#include "models/error.hpp"

namespace ridgebench {
namespace {

namespace fs = std::filesystem;

constexpr int kHashDigits = 16;
constexpr std::uintmax_t kMostBytes = 1 << 20;

std::string hash_of(std::string_view text) {
  return concat(std::hex, std::setw(kHashDigits), std::setfill('0'),
                std::hash<std::string_view>{}(text));
}

/// Machines of one model may share a home folder, and differ in their memory and their neighbours.
std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace

CacheEntry::CacheEntry(std::string_view kind, std::string_view key)
    : heading_(concat("ridgebench " RIDGEBENCH_VERSION " on ", host_name(), '\n', key, '\n')) {
  if (const fs::path folder = cache_folder(); !folder.empty()) {
    path_ = folder / kind / (hash_of(heading_) + ".txt");
  }
}

std::optional<std::string> CacheEntry::load() const {
  std::error_code error;
  if (fs::file_size(path_, error) > kMostBytes || error) return std::nullopt;
  const std::string stored = concat(std::ifstream(path_).rdbuf());
  const std::string body = stored.substr(0, stored.rfind('\n'));
  if (!body.starts_with(heading_) || stored != body + '\n' + hash_of(body)) return std::nullopt;
  return body.substr(heading_.size());
}

void CacheEntry::store(std::string_view text) const {
  if (path_.empty()) return;
  std::error_code ignored;
  fs::create_directories(path_.parent_path(), ignored);
  // Not the process's number, which threads share and containers repeat.
  const fs::path draft = concat(path_.string(), '.', std::random_device{}());
  const std::string body = concat(heading_, text);
  std::ofstream file(draft);
  file << body << '\n' << hash_of(body);
  file.close();
  if (file) fs::rename(draft, path_, ignored);
  fs::remove(draft, ignored);
}

}  // namespace ridgebench
