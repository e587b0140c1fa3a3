#pragma once
#include <string>
#include <string_view>

#include "models/count.hpp"

namespace ridgebench {

/// Where the weights are when a layer starts. Its input is as warm as its size allows, as it is
/// after the layer before it.
struct Cache {
  Count copies = 0;  ///< 0: cold, from DRAM. 1: warm. N: that many copies take turns.
  bool operator==(const Cache&) const = default;

  [[nodiscard]] bool cold() const { return copies == 0; }
};

/// Reads "cold", "warm" or a number of copies.
[[nodiscard]] Cache parse_cache(std::string_view text);
[[nodiscard]] std::string to_text(Cache cache);

}  // namespace ridgebench
