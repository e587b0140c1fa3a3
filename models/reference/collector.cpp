#include "models/reference/collector.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>
#include <random>

namespace ridgebench {
namespace reference_detail {
namespace {

constexpr double kWorkBudget = 2e6;  // Terms; about 10 ms.
constexpr Count kMostSamples = 4096;

}  // namespace

bool Collector::affords(double work) const {
  return coverage_ == Coverage::all || work <= kWorkBudget;
}

std::vector<Count> Collector::choose(Count items, double work, Count least) const {
  const Count wanted = std::clamp(static_cast<Count>(kWorkBudget / work), least, kMostSamples);
  if (items <= wanted || affords(real(items) * std::max(work, 16.0))) {
    std::vector<Count> all(items);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  std::mt19937_64 random(items);
  std::vector<Count> chosen{0, items - 1};
  while (std::ssize(chosen) < wanted) chosen.push_back(static_cast<Count>(random() % items));
  return chosen;
}

void Collector::add(Count index, const Estimate& estimate) {
  const DType dtype = problem_.dtype();
  const double quantum = problem_.quantum(problem_.output());
  const bool integer = dtype == DType::int8;
  const double value =
      integer ? std::clamp(estimate.value, -128 * quantum, 127 * quantum) : estimate.value;

  const double store = std::ldexp(1.0, -format_of(dtype).precision);
  const double subnormal = dtype == DType::f16 ? 0x1p-24 : 0;
  const double last_rounding = integer ? quantum * 0.51 : store * std::fabs(value) + subnormal;
  // Narrow dtypes sum in f32 or int32. A whole unit in the last place allows for truncating adders;
  // errors add like a random walk, and the constant covers a library's exp, tanh and erf.
  const double accumulate = dtype == DType::f64 ? 0x1p-52 : 0x1p-23;
  const double summing = accumulate * (16 + std::sqrt(real(estimate.depth))) * estimate.magnitude;

  expected_.indices.push_back(index);
  expected_.values.push_back(value);
  expected_.tolerances.push_back(last_rounding + summing + store * estimate.carried);
}

}  // namespace reference_detail

Expected reference(const Problem& problem, Coverage coverage) {
  reference_detail::Collector collector(problem, coverage);
  std::visit([&](const auto& kind) { collect(kind, collector); }, problem.layer());
  return collector.take();
}

std::optional<std::string> find_mismatch(const Expected& expected, std::span<const double> actual) {
  if (actual.size() != expected.values.size()) {
    return concat("got ", actual.size(), " outputs, expected ", expected.values.size());
  }
  std::vector<std::size_t> wrong;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const bool agrees = std::fabs(actual[i] - expected.values[i]) <= expected.tolerances[i];
    if (!agrees) wrong.push_back(i);  // NaN never agrees.
  }
  if (wrong.empty()) return std::nullopt;
  const std::size_t i = wrong.front();
  return concat("wrong result: ", wrong.size(), " of ", actual.size(),
                " outputs differ from the float64 reference; output ", expected.indices[i], " is ",
                std::setprecision(9), actual[i], ", expected ", expected.values[i], " within ",
                std::setprecision(2), expected.tolerances[i]);
}

}  // namespace ridgebench
