#pragma once
#include <string>
#include <vector>

#include "roofline/advice/network.hpp"

namespace ridgebench::advice {

struct BatchChoice {
  std::vector<Count> batches{};      ///< Rising, and without the one that was asked for.
  std::vector<std::string> notes{};  ///< Caveats that say why some batches are left out.
};

/// The other batches at which to try a network whose batch is `asked`, and must be a multiple of
/// `step`. A network of many distinct layers gets fewer, to bound the time spent emulating.
[[nodiscard]] BatchChoice other_batches(const Network& network, Count asked, Count step);

}  // namespace ridgebench::advice
