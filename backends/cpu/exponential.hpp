#pragma once
#include <cstdint>
#include <cstring>
#include <numbers>
#include <type_traits>

namespace ridgebench::cpu {

/// 2^x for x < 127, of a float or a vector of them: within 3e-7, and exactly 0 below -126.5. It is
/// 2^n 2^r, where a Taylor series serves for |r| <= 1/2. It makes no call, so loops vectorise.
template <class Real>
Real power_of_two(Real x) {
  // Adding this leaves n + 127, which is the biased exponent of 2^n, in the lowest bits.
  constexpr float kRounder = 0x1.8p23F + 127;
  constexpr float kC1 = std::numbers::ln2_v<float>;
  constexpr float kC2 = kC1 * kC1 / 2;
  constexpr float kC3 = kC2 * kC1 / 3;
  constexpr float kC4 = kC3 * kC1 / 4;
  constexpr float kC5 = kC4 * kC1 / 5;
  constexpr float kC6 = kC5 * kC1 / 6;
  const Real lowest = Real{} - 127;
  x = x > lowest ? x : lowest;
  Real power = x + kRounder;
  const Real r = x - (power - kRounder);
  std::conditional_t<std::is_same_v<Real, float>, std::int32_t, decltype(x > x)> bits;
  std::memcpy(&bits, &power, sizeof bits);
  bits <<= 23;
  std::memcpy(&power, &bits, sizeof bits);
  return power * (1 + r * (kC1 + r * (kC2 + r * (kC3 + r * (kC4 + r * (kC5 + r * kC6))))));
}

}  // namespace ridgebench::cpu
