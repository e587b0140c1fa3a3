#pragma once
#include <filesystem>
#include <string_view>
#include <vector>

namespace ridgebench {

/// The folders of the control groups whose limits bind this process: its own and all above it, in
/// version 2's tree and in version 1's for that controller. Some may not exist, as in a container
/// that sees its own group as the root. /proc and /sys are read below `root`.
[[nodiscard]] std::vector<std::filesystem::path> control_groups(const std::filesystem::path& root,
                                                                std::string_view controller);

}  // namespace ridgebench
