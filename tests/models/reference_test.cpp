// The neural references meet independent truth in tests/backends/cpu, where oneDNN agrees with
// them.
#include "models/reference.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "models/elastic_scheme.hpp"
#include "models/stencil_weights.hpp"
#include "tests/random_layers.hpp"

namespace ridgebench {
namespace {

TEST(Formats, HalfPrecisionRoundsToNearestEven) {
  EXPECT_EQ(f16_bits(1.0F), 0x3c00);
  EXPECT_EQ(f16_bits(-65504.0F), 0xfbff);
  EXPECT_EQ(f16_bits(65520.0F), 0x7c00);
  EXPECT_EQ(f16_bits(0x1p-24F), 1);
  EXPECT_EQ(bf16_bits(1.0F + 0x1p-8F), 0x3f80);
  EXPECT_EQ(bf16_bits(1.0F + 0x3p-8F), 0x3f82);
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    ASSERT_EQ(f16_bits(from_f16_bits(bits)), bits);
    ASSERT_EQ(f16_bits((from_f16_bits(bits) + from_f16_bits(bits + 1)) / 2), bits + bits % 2);
  }
}

TEST(Problem, EveryValueIsExactInItsDtype) {
  testing::RandomLayers layers(2);
  for (int i = 0; i < 100; ++i) {
    const Problem problem(layers.next(), static_cast<DType>(i / 10 % 5));
    for (int operand = 0; operand < std::ssize(problem.operands()); ++operand) {
      for (Count at = 0; at < std::min<Count>(problem.elements(operand), 50); ++at) {
        const double stored =
            problem.value(operand, at) / problem.quantum(problem.operands()[operand]);
        ASSERT_EQ(format_of(problem.dtype()).round(stored), stored);
      }
    }
  }
}

TEST(Reference, ASampleAgreesWithTheWhole) {
  for (const char* text :
       {"gemm:m=90,n=80,k=400", "stencil:shape=star,radius=2,size=70x60x50,steps=2,form=wave",
        "elastic:size=40x50x12"}) {
    const Problem problem(parse_layer(text), DType::f64);
    const Expected sample = reference(problem);
    const Expected whole = reference(problem, Coverage::all);
    ASSERT_EQ(std::ssize(whole.indices), problem.output().elements);
    ASSERT_LT(sample.indices.size(), whole.indices.size()) << text;
    for (std::size_t i = 0; i < sample.indices.size(); ++i)
      ASSERT_EQ(sample.values[i], whole.values[sample.indices[i]]) << text;
  }
}

TEST(Reference, AddsAResidualBeforeTheActivation) {
  const auto check = [](auto layer) {
    const Expected sums = reference(Problem(layer, DType::f32));
    layer.residual = true;
    layer.act = Activation::relu;
    const Problem problem(layer, DType::f32);
    const Expected fused = reference(problem);
    ASSERT_EQ(problem.elements(operand::kResidual), std::ssize(sums.values));
    for (Count i = 0; i < std::ssize(sums.values); ++i) {
      EXPECT_DOUBLE_EQ(fused.values[i],
                       std::max(0.0, sums.values[i] + problem.value(operand::kResidual, i)));
    }
  };
  check(std::get<Gemm>(parse_layer("gemm:m=3,n=5,k=7,batch=2,bias=1")));
  check(std::get<Conv>(parse_layer("conv:in=2,out=4,size=6x6,kernel=3,bias=1")));
}

// A check is worth only what it rejects: shifted outputs, a 10% error, and NaN.
TEST(Reference, RejectsWrongResultsInEveryDtype) {
  for (const char* text :
       {"gemm:m=9,n=33,k=700", "conv:in=9,out=9,size=6x6,kernel=3",
        "lstm:batch=2,input=30,hidden=40,steps=6", "attention:heads=2,q=9,kv=20,dim=16",
        "norm:op=softmax,rows=3,width=500", "norm:op=layer,rows=3,width=50",
        "moe:tokens=40,hidden=36,intermediate=9,experts=5,top_k=2", "allreduce:size=50,chips=4",
        "stencil:shape=box,radius=1,size=6x6x6,steps=2", "elastic:size=5x5x5"}) {
    for (const DType dtype : {DType::f64, DType::f32, DType::f16, DType::bf16, DType::int8}) {
      const Expected expected = reference(Problem(parse_layer(text), dtype));
      auto values = expected.values;
      EXPECT_FALSE(find_mismatch(expected, values));
      for (double& value : values) value *= 1.1;
      EXPECT_TRUE(find_mismatch(expected, values)) << text << ' ' << dtype;
      values = expected.values;
      std::ranges::rotate(values, values.begin() + 1);
      EXPECT_TRUE(find_mismatch(expected, values)) << text << ' ' << dtype;
      values = expected.values;
      values.back() = std::nan("");
      EXPECT_TRUE(find_mismatch(expected, values));
    }
  }
}

TEST(StencilWeights, TheWaveStarIsTheTextbookEighthOrderDifference) {
  const auto rings = stencil_rings(
      std::get<Stencil>(parse_layer("stencil:shape=star,radius=4,size=9x9x9,form=wave")),
      DType::f64);
  const std::array textbook{3 * -205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
  ASSERT_EQ(rings.size(), textbook.size());
  for (std::size_t d = 0; d < rings.size(); ++d) EXPECT_NEAR(rings[d].weight, textbook[d], 1e-14);
}

// The leapfrog conserves this sum exactly, and only if every derivative is staggered rightly.
TEST(Elastic, ConservesEnergy) {
  constexpr Count kCells = 210;
  const auto after = [](int steps) {
    return Problem(parse_layer(concat("elastic:size=5x6x7,steps=", steps)), DType::f64);
  };
  const auto energy = [&](int steps) {
    const Problem problem = after(steps);
    const auto now = reference(problem, Coverage::all).values;
    const auto next = reference(after(steps + 1), Coverage::all).values;
    double total = 0;
    for (Count cell = 0; cell < kCells; ++cell) {
      const double lambda = problem.value(elastic::lambda, cell);
      const double mu = problem.value(elastic::mu, cell);
      double trace = 0;
      double squares = 0;
      for (int a = 0; a < 3; ++a) {
        const Count v = a * kCells + cell;
        total += now[v] * next[v] / (2 * problem.value(elastic::buoyancy, cell));
        trace += now[v + 3 * kCells];
        squares += std::pow(now[v + 3 * kCells], 2) + 2 * std::pow(now[v + 6 * kCells], 2);
      }
      total += (squares - lambda / (3 * lambda + 2 * mu) * trace * trace) / (4 * mu);
    }
    return total;
  };
  EXPECT_NEAR(energy(40) / energy(1), 1, 1e-12);
}

}  // namespace
}  // namespace ridgebench
