// Tokens never meet, so the reference follows a few of them through their experts.
#include <algorithm>
#include <cmath>

#include "models/interruption.hpp"
#include "models/reference/collector.hpp"

namespace ridgebench::reference_detail {
namespace {

/// One of silu(x gate) * (x up), and how far it moves if it and both sums are rounded to the dtype,
/// in units of that rounding.
struct Gated {
  double value = 0;
  double error = 0;
};

std::vector<Gated> gated_units(const Moe& moe, const Problem& data, Count token, Count expert) {
  std::vector<double> gate(moe.intermediate);
  std::vector<double> up(moe.intermediate);
  for (Count h = 0; h < moe.hidden; ++h) {
    const double x = data.value(operand::kInput, token * moe.hidden + h);
    const Count first = (expert * moe.hidden + h) * moe.intermediate;
    for (Count i = 0; i < moe.intermediate; ++i) {
      gate[i] += x * data.value(operand::kGate, first + i);
      up[i] += x * data.value(operand::kUp, first + i);
    }
  }
  std::vector<Gated> units(moe.intermediate);
  for (Count i = 0; i < moe.intermediate; ++i) {
    const double value = activate(Activation::silu, gate[i]) * up[i];
    units[i] =
        data.dtype() == DType::int8  // Its long tails saturate.
            ? Gated{std::clamp(value, -kExpertRange, kExpertRange * 127 / 128), kExpertRange / 2}
            : Gated{value, 2 * std::fabs(gate[i] * up[i])};
  }
  return units;
}

}  // namespace

void collect(const Moe& moe, Collector& out) {
  const Problem& data = out.problem();
  const auto groups = moe.groups();
  const double share = 1 / real(moe.top_k);
  const double per_column = real(moe.top_k * moe.intermediate);
  const auto columns = out.choose(moe.hidden, per_column, 8);
  for (const Count token : out.choose(moe.tokens, 3 * per_column * real(moe.hidden), 2)) {
    std::vector<Estimate> totals(columns.size());
    std::vector<double> squares(columns.size());
    for (Count choice = token; choice < moe.tokens * moe.top_k; choice += moe.tokens) {
      stop_if_interrupted();
      const Moe::Group& group =
          *std::prev(std::ranges::upper_bound(groups, choice, {}, &Moe::Group::first_choice));
      const Count expert = group.first + (choice - group.first_choice) / group.rows;
      const auto units = gated_units(moe, data, token, expert);
      for (std::size_t c = 0; c < columns.size(); ++c) {
        Estimate& total = totals[c];
        const double before = total.value;
        for (Count i = 0; i < moe.intermediate; ++i) {
          const Count at = (expert * moe.intermediate + i) * moe.hidden + columns[c];
          const double weight = share * data.value(operand::kDown, at);
          total.add(weight * units[i].value);
          squares[c] += std::pow(weight * units[i].error, 2);
        }
        total.carried += std::fabs(total.value - before);  // An expert's output may be rounded.
      }
    }
    for (std::size_t c = 0; c < columns.size(); ++c) {
      totals[c].carried += 3 * std::sqrt(squares[c]);      // The units' errors are a random walk.
      totals[c].magnitude += std::sqrt(real(moe.hidden));  // The sums inside the units.
      out.add(token * moe.hidden + columns[c], totals[c]);
    }
  }
}

}  // namespace ridgebench::reference_detail
