#include "backends/analytic/tensor_core.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "models/interruption.hpp"

namespace ridgebench::analytic {
namespace {

constexpr int kF32Fraction = 23;
constexpr int kF16Fraction = 10;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A subnormal has its format's least exponent.
int exponent_of(double value, DType format) {
  return std::max(std::ilogb(value), format == DType::f16 ? -14 : -126);
}

double to_f32_toward_zero(double value) {
  if (std::fabs(value) >= 0x1p128) return std::copysign(kInfinity, value);
  const int unit = exponent_of(value, DType::f32) - kF32Fraction;
  return std::ldexp(std::trunc(std::ldexp(value, -unit)), unit);
}

/// Straight from the exact sum: by way of f32 it would be rounded twice.
double to_nearest_f16(double value) {
  const int unit = exponent_of(value, DType::f16) - kF16Fraction;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
  return std::fabs(rounded) >= 0x1p16 ? std::copysign(kInfinity, value) : rounded;
}

/// A double holds every product, and the sum of the aligned terms, exactly.
double add_block(TensorCore core, std::span<const float> a, std::span<const float> b, double c,
                 DType inputs, DType sums) {
  double plain = c;
  for (std::size_t i = 0; i < a.size(); ++i) plain += double{a[i]} * b[i];
  if (!std::isfinite(plain)) return plain;

  // A product is not normalised: its exponent is the sum of its factors'.
  constexpr int kNone = std::numeric_limits<int>::min();
  int largest = c == 0 ? kNone : exponent_of(c, DType::f32);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == 0 || b[i] == 0) continue;
    largest = std::max(largest, exponent_of(a[i], inputs) + exponent_of(b[i], inputs));
  }
  if (largest == kNone) return 0;

  const double scale = std::ldexp(1.0, kF32Fraction + core.extra_bits - largest);
  double units = std::trunc(c * scale);
  for (std::size_t i = 0; i < a.size(); ++i) units += std::trunc(double{a[i]} * b[i] * scale);
  if (units == 0) return 0;
  return sums == DType::f16 ? to_nearest_f16(units / scale) : to_f32_toward_zero(units / scale);
}

std::vector<float> rounded(std::span<const float> values, DType dtype) {
  std::vector<float> result(values.size());
  std::ranges::transform(values, result.begin(), [&](float value) {
    return static_cast<float>(format_of(dtype).round(value));
  });
  return result;
}

}  // namespace

float TensorCore::dot(std::span<const float> a, std::span<const float> b, float c, DType inputs,
                      DType sums) const {
  if (format_of(inputs).bits != 16 ||
      (sums != DType::f32 && (sums != DType::f16 || inputs != sums))) {
    throw InputError(concat("a tensor core sums f16 in f16 or f32, and bf16 in f32, not ", inputs,
                            " in ", sums));
  }
  if (a.size() != b.size()) {
    throw InputError(
        concat("a dot product needs equal lengths, not ", a.size(), " and ", b.size()));
  }
  const std::vector<float> left = rounded(a, inputs);
  const std::vector<float> right = rounded(b, inputs);
  double total = format_of(sums).round(c);
  for (std::size_t first = 0; first < a.size(); first += block) {
    const std::size_t length = std::min<std::size_t>(block, a.size() - first);
    total = add_block(*this, std::span(left).subspan(first, length),
                      std::span(right).subspan(first, length), total, inputs, sums);
  }
  return static_cast<float>(total);
}

std::vector<double> gemm_outputs(TensorCore core, const Problem& problem,
                                 std::span<const Count> indices) {
  const auto& gemm = std::get<Gemm>(problem.layer());
  const auto element = [&](int operand, Count index) {
    return static_cast<float>(problem.value(operand, index));
  };
  std::vector<float> a(gemm.k);
  std::vector<float> b(gemm.k);
  std::vector<double> outputs;
  outputs.reserve(indices.size());
  for (const Count index : indices) {
    stop_if_interrupted();
    const Count column = index % gemm.n;
    const Count item = index / (gemm.m * gemm.n);
    const Count row = index / gemm.n - (gemm.shared == Shared::a ? item * gemm.m : 0);
    const Count matrix = gemm.shared == Shared::b ? 0 : item;
    for (Count i = 0; i < gemm.k; ++i) {
      a[i] = element(operand::kInput, row * gemm.k + i);
      b[i] = element(operand::kWeights, (matrix * gemm.k + i) * gemm.n + column);
    }
    float total = core.dot(a, b, 0, problem.dtype());
    if (gemm.bias) total += element(operand::kBias, column);
    outputs.push_back(format_of(problem.dtype()).round(activate(gemm.act, total)));
  }
  return outputs;
}

}  // namespace ridgebench::analytic
