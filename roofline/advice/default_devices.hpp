#pragma once
#include <span>

#include "roofline/advice/candidate.hpp"

namespace ridgebench::advice {

struct DefaultDevices {
  std::vector<std::string> names{};
  std::vector<std::string> warnings{};
};

/// The devices to compare when the user names none: the whole chips of `built_in` that are
/// predicted and can be bought or rented, and those of `stored` that timed any layer. `all` adds
/// the `historic` ones. A measured GPU replaces its own model if it timed every layer of
/// `networks`, and there are any.
[[nodiscard]] DefaultDevices default_devices(
    std::span<const Device> built_in, std::span<const Candidate> stored,
    std::span<const std::shared_ptr<const Network>> networks, bool historic);

}  // namespace ridgebench::advice
