#include "backends/cpu/onednn/signs.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/simd.hpp"
#include "backends/cpu/team.hpp"

namespace ridgebench::cpu {

void split_signs(const std::int8_t* from, std::uint8_t* to, Count count, Count run) {
  constexpr Count kParallelThreshold = 16384;
#pragma omp parallel if (count >= kParallelThreshold)
  with_simd([=](auto /*bytes*/) {
    const Count length = run;
    const ThreadRange share(count / length);
    for (Count i = share.begin; i < share.end; ++i) {
      const std::int8_t* __restrict x = from + i * length;
      std::uint8_t* __restrict parts = to + 2 * i * length;
#pragma omp simd
      for (Count j = 0; j < length; ++j) {
        const std::int8_t positive = x[j] > 0 ? x[j] : std::int8_t{0};
        parts[j] = static_cast<std::uint8_t>(positive);
        parts[length + j] = static_cast<std::uint8_t>(positive - x[j]);
      }
    }
  });
}

void append_negations(std::int8_t* values, Count count, Count run) {
  for (Count start = count - run; start >= 0; start -= run) {
    std::int8_t* moved = values + 2 * start;
    std::memmove(moved, values + start, run);
    std::transform(moved, moved + run, moved + run,
                   [](std::int8_t value) { return static_cast<std::int8_t>(-value); });
  }
}

}  // namespace ridgebench::cpu
