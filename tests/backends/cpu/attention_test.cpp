#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "backends/cpu/conversions.hpp"
#include "backends/cpu/exponential.hpp"
#include "backends/cpu/kernels.hpp"
#include "backends/cpu/topology.hpp"
#include "models/reference.hpp"
#include "tests/backends/cpu/vector_widths.hpp"

namespace ridgebench::cpu {
namespace {

/// Checks every output of a second launch, which meets what the first left behind.
Account expect_right_attention(const Attention& layer, DType dtype, int threads) {
  const Problem problem(layer, dtype);
  const Answer answer = prepare_attention(layer, {.kernel = {layer, {dtype}}, .threads = threads});
  Launcher& launcher = *std::get<std::unique_ptr<Launcher>>(answer);
  launcher.run(2);
  const Expected expected = reference(problem, Coverage::all);
  EXPECT_EQ(find_mismatch(expected, launcher.read(expected.indices)), std::nullopt)
      << to_text(layer) << ' ' << dtype << " on " << threads << " threads";
  return launcher.account();
}

TEST(FusedAttention, RandomLayersAgreeWithTheReference) {
  std::mt19937 engine(11);
  const auto from = [&](Count least, Count most) {
    return std::uniform_int_distribution(least, most)(engine);
  };
  at_each_vector_width([&](unsigned /*bytes*/) {
    for (int i = 0; i < 32; ++i) {
      // Prefills of several tiles, and decodings of several blocks of keys.
      const bool decoding = i % 3 == 0;
      Attention layer{.q = decoding ? from(1, 3) : from(1, 70), .kv_heads = from(1, 2)};
      layer.heads = layer.kv_heads * from(1, 3);
      layer.kv = layer.q + from(0, decoding ? 400 : 110);
      layer.dim = from(1, decoding ? 70 : 19);
      layer.causal = from(0, 1) == 1;
      layer.window = from(0, 1) * from(1, layer.kv + 1);
      expect_right_attention(layer,
                             std::array{DType::f32, DType::f16, DType::bf16, DType::int8}[i % 4],
                             i % 5 == 0 ? 1 : team_size(0));
    }
  });
}

TEST(FusedAttention, ThreadsShareTheKeysOfAFewQueries) {
  if (team_size(0) == 1) GTEST_SKIP() << "it needs two cores";
  // In the second, the early rows see none of the last part's keys.
  for (const char* text : {"attention:heads=4,q=1,kv=700,dim=24,kv_heads=1",
                           "attention:heads=1,q=300,kv=300,dim=3,causal=1,window=9"}) {
    const auto layer = std::get<Attention>(parse_layer(text));
    EXPECT_GT(expect_right_attention(layer, DType::f32, 2).details.at("key_parts"), 1);
  }
}

TEST(FusedAttention, PowersOfTwoAreAccurateAndEndInZero) {
  for (int i = -12600; i <= 4000; i += 7) {
    const float x = static_cast<float>(i) / 100;
    EXPECT_NEAR(power_of_two(x) / std::exp2(double{x}), 1, 3e-7) << x;
  }
  EXPECT_EQ(power_of_two(-INFINITY), 0);
  EXPECT_EQ(power_of_two(0.0F), 1);
}

TEST(Conversions, AgreeWithTheDtypesOwnRounding) {
  std::mt19937 engine(12);
  std::vector<float> values(4000);
  for (float& value : values) {  // With few bits, so that many are ties.
    const auto digits = static_cast<float>(static_cast<int>(engine() % 8192) - 4096);
    value = std::ldexp(digits, static_cast<int>(engine() % 40) - 37);
  }
  at_each_vector_width([&](unsigned /*bytes*/) {
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::int8}) {
      std::vector<float> stored(values.size());
      std::vector<float> back(values.size());
      narrow(dtype, values.data(), stored.data(), std::ssize(values), 0.5F);
      widen(dtype, stored.data(), back.data(), std::ssize(values), 4);
      for (Count i = 0; i < std::ssize(values); ++i) {
        const double rounded = format_of(dtype).round(values[i] / 2);
        ASSERT_EQ(load_element(dtype, stored.data(), i), rounded) << dtype << ' ' << values[i];
        ASSERT_EQ(back[i], 4 * rounded) << dtype << ' ' << values[i];
      }
    }
  });
}

}  // namespace
}  // namespace ridgebench::cpu
