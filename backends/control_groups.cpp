#include "backends/control_groups.hpp"

#include <fstream>

#include "models/error.hpp"

namespace ridgebench {

std::vector<std::filesystem::path> control_groups(const std::filesystem::path& root,
                                                  std::string_view controller) {
  const std::filesystem::path unified = root / "sys/fs/cgroup";
  std::vector groups{unified, unified / controller};
  std::ifstream membership(root / "proc/self/cgroup");
  // Lines are "0::/path" in version 2, and "3:cpu,cpuacct:/path" in version 1.
  for (std::string id, names, path; std::getline(membership, id, ':') &&
                                    std::getline(membership, names, ':') &&
                                    std::getline(membership, path);) {
    const bool listed =
        concat(',', names, ',').find(concat(',', controller, ',')) != std::string::npos;
    if (!names.empty() && !listed) continue;
    for (auto own = std::filesystem::path(path).relative_path(); !own.empty();
         own = own.parent_path()) {
      groups.push_back((listed ? unified / controller : unified) / own);
    }
  }
  return groups;
}

}  // namespace ridgebench
