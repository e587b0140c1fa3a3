// How a router shares tokens among experts. Loads follow a power law of exponent 1, as in
// aiconfigurator's benchmarks, so their logarithms are spread evenly.
#include <algorithm>
#include <cmath>

#include "models/layer.hpp"

namespace ridgebench {
namespace {

constexpr Count kLoadLevels = 4;  // Each is a product of its own for an emulator to tile.

/// How many times as often the most popular expert is chosen as the least. Loads run from one token
/// to all of them, unless there are too few choices to give every expert one.
double skew_of(const Moe& moe) {
  constexpr double kSkewOfFewChoices = 200;
  const bool few = product({moe.tokens, moe.top_k}) <= moe.experts;
  return std::max(real(moe.tokens), few ? kSkewOfFewChoices : 1);
}

/// The expected number under even routing, which touches the most. A token misses an expert with
/// probability 1 - top_k / experts.
double evenly_used(const Moe& moe) {
  const double experts = real(moe.experts);
  return -experts * std::expm1(real(moe.tokens) * std::log1p(-real(moe.top_k) / experts));
}

/// An expert whose expected load is under one token counts as that share of an expert.
double unevenly_used(const Moe& moe) {
  const double experts = real(moe.experts);
  const double skew = skew_of(moe);
  const double spread = std::log(skew);
  const double busiest = real(moe.tokens) * real(moe.top_k) / experts * spread / (1 - 1 / skew);
  const double full = std::clamp(std::log(busiest) / spread, 0.0, 1.0);
  return experts * (full + busiest * (std::exp(-spread * full) - 1 / skew) / spread);
}

}  // namespace

Count Moe::experts_used() const {
  if (tokens == 1) return top_k;
  const double expected = std::round(std::min(evenly_used(*this), unevenly_used(*this)));
  const Count most = std::min(experts, product({tokens, top_k}));
  return expected >= real(most) ? most : std::max(static_cast<Count>(expected), top_k);
}

std::vector<Moe::Group> Moe::groups() const {
  const Count used = experts_used();
  const Count choices = tokens * top_k;
  std::vector<Group> found;
  Count expert = 0;
  Count choice = 0;
  const auto add = [&](Count count, Count rows) {
    if (count == 0) return;
    if (found.empty() || found.back().rows != rows) found.push_back({expert, 0, rows, choice});
    found.back().experts += count;
    expert += count;
    choice += count * rows;
  };

  const Count levels = tokens == 1 ? 1 : std::min(kLoadLevels, used);
  const double ratio = std::pow(skew_of(*this), -real(used) / real(experts) / real(levels));
  for (Count level = levels; level > 1; --level) {
    const Count count = (used - expert) / level;
    const Count later = used - expert - count;
    const Count left = choices - choice;
    const double share = (1 - ratio) / (1 - std::pow(ratio, real(level)));
    // Each later expert must be left at least one row, and at most one for each token.
    const Count least = later > left / tokens ? 1 : ceil_div(left - later * tokens, count);
    const Count most = std::min(tokens, (left - later) / count);
    const double wanted = ratio < 1 ? std::round(real(left) * share / real(count)) : 1;
    add(count,
        wanted >= real(most) ? most : std::max({static_cast<Count>(wanted), least, Count{1}}));
  }
  const Count count = used - expert;
  const Count left = choices - choice;
  add(left % count, left / count + 1);
  add(count - left % count, left / count);
  return found;
}

}  // namespace ridgebench
