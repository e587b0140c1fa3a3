#pragma once
#include <cstdint>
#include <initializer_list>

#include "models/error.hpp"

namespace ridgebench {

using Count = std::int64_t;

[[noreturn]] inline void throw_overflow() {
  throw InputError("too large: a count overflows 64 bits (the limit is 9.2e18)");
}

[[nodiscard]] inline Count product(std::initializer_list<Count> factors) {
  Count result = 1;
  for (const Count factor : factors) {
    if (__builtin_mul_overflow(result, factor, &result)) throw_overflow();
  }
  return result;
}

[[nodiscard]] inline Count sum(std::initializer_list<Count> terms) {
  Count result = 0;
  for (const Count term : terms) {
    if (__builtin_add_overflow(result, term, &result)) throw_overflow();
  }
  return result;
}

/// For `value` >= 0 and `step` > 0.
[[nodiscard]] constexpr Count ceil_div(Count value, Count step) {
  return value / step + (value % step != 0 ? 1 : 0);
}

[[nodiscard]] constexpr Count round_up(Count value, Count step) {
  return ceil_div(value, step) * step;
}

/// A count as a real number, for rates and shares.
[[nodiscard]] constexpr double real(Count value) { return static_cast<double>(value); }

}  // namespace ridgebench
