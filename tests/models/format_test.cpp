#include "models/format.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

namespace ridgebench {
namespace {

TEST(Format, BytesCountPartBytesAndBlockScales) {
  // The OCP Microscaling specification's MXFP4: 32 elements of 4 bits share a scale of 8.
  constexpr Format kMxfp4{"mxfp4", 4, 2, rounding::f64, 32, 8};
  EXPECT_EQ(kMxfp4.bytes(32), 17);
  EXPECT_EQ(kMxfp4.bytes(33), 17 + 2);
  EXPECT_EQ(kMxfp4.bytes(0), 0);
  EXPECT_DOUBLE_EQ(kMxfp4.bytes_per_element(), 17.0 / 32);
  constexpr Count kMost = std::numeric_limits<Count>::max();
  EXPECT_EQ(format_of(DType::int8).bytes(kMost), kMost);
  EXPECT_THROW((void)format_of(DType::f16).bytes(kMost), InputError);
}

TEST(Format, EveryRowRoundsToItsPrecisionAndAsItsArraysDo) {
  std::mt19937 random(1);
  for (const DType dtype : kEveryDType) {
    const Format& format = format_of(dtype);
    EXPECT_EQ(parse_name<DType>("dtype", format.name), dtype);
    for (int trial = 0; trial < 1000; ++trial) {
      // From 1 up to 2 a float's step follows from its precision; an integer's does in its top
      // half.
      const double least = dtype == DType::int8 ? 64 : dtype == DType::int4 ? 4 : 1;
      const double value = least * std::uniform_real_distribution(1.0, 1.85)(random);
      const double rounded = format.round(value);
      ASSERT_LE(std::fabs(rounded - value), 1.001 * least * std::ldexp(1.0, -format.precision))
          << dtype;
      ASSERT_EQ(format.round(rounded), rounded) << dtype;
      if (!has_arrays(dtype)) continue;
      double element = 0;
      store_element(dtype, &element, 0, value);
      ASSERT_EQ(load_element(dtype, &element, 0), rounded) << dtype;
    }
  }
}

}  // namespace
}  // namespace ridgebench
