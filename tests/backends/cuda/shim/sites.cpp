#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "controls.hpp"
#include "threads.hpp"

namespace shim {
namespace {

// By line, as the kernels ask millions of times.
std::array<std::vector<const char*>, 1024> files_by_line;
std::optional<Site> removed;

const char* without_folder(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

}  // namespace

bool is_removed(Here site) {
  std::vector<const char*>& files = files_by_line.at(site.line);
  if (std::ranges::find(files, site.file) == files.end()) files.push_back(site.file);
  return removed && removed->line == site.line && removed->file == without_folder(site.file);
}

std::set<Site> take_sites() {
  std::set<Site> sites;
  for (int line = 0; line < std::ssize(files_by_line); ++line) {
    for (const char* file : files_by_line[line]) sites.insert({without_folder(file), line});
    files_by_line[line].clear();
  }
  return sites;
}

void remove_site(const std::optional<Site>& site) { removed = site; }

}  // namespace shim
