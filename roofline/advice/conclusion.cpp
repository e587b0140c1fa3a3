#include "roofline/advice/conclusion.hpp"

#include <algorithm>

namespace ridgebench::advice {
namespace {

/// A smaller ratio would be printed as "1.00 times as fast".
constexpr double kLeastInt8Gain = 1.005;

bool is_recommended(const std::optional<BestChoice>& best) {
  return best && best->performance.meets_limits;
}

std::vector<std::string> ties_of(const BestChoice& best, const Shortlist& shortlist) {
  if (best.split || shortlist.winners.empty()) return {};
  return {shortlist.winners.begin() + 1, shortlist.winners.end()};
}

bool is_provisional(const BestChoice& best, const Shortlist& shortlist) {
  return shortlist.provisional || !best.performance.validated;
}

/// A split is set against the best single device. One device is set against the best that does not
/// tie with it, and against every real one, since that is what the user has today.
std::vector<Rival> rivals_of(const BestChoice& best, const Shortlist& shortlist) {
  std::vector<Rival> rivals;
  const auto add = [&](const ShortlistEntry& entry, RivalRole role) {
    rivals.push_back({{entry.device, entry.dtype, entry.provenance},
                      role,
                      *entry.performance->value / *best.performance.value});
  };
  const std::size_t winners = shortlist.winners.size();
  if (best.split) {
    if (winners > 0) add(shortlist.entries.front(), RivalRole::best_single);
    return rivals;
  }
  for (std::size_t i = winners; i < shortlist.entries.size(); ++i) {
    const ShortlistEntry& entry = shortlist.entries[i];
    if (entry.unranked) break;
    if (i == winners) {
      add(entry, winners > 1 ? RivalRole::best_of_rest : RivalRole::runner_up);
    } else if (entry.provenance == Provenance::measured) {
      add(entry, RivalRole::measured);
    }
  }
  return rivals;
}

std::optional<Int8Conclusion> conclude_int8(const NetworkAdvice& advice, Objective objective) {
  if (!advice.quantised || !is_recommended(advice.quantised->best)) return std::nullopt;
  const Int8Shortlist& list = *advice.quantised;
  Int8Conclusion int8{
      .same_basis = objective != Objective::energy || list.power_basis == advice.power_basis,
      .ties = ties_of(*list.best, list),
      .provisional = is_provisional(*list.best, list)};
  if (int8.same_basis && is_recommended(advice.best)) {
    int8.ratio = *advice.best->performance.value / *list.best->performance.value;
    int8.better = *int8.ratio >= kLeastInt8Gain;
  }
  return int8;
}

}  // namespace

Conclusion conclude(const NetworkAdvice& advice, const Goal& goal) {
  Conclusion conclusion{.int8 = conclude_int8(advice, goal.objective),
                        .hints = notable_hints(advice.hints, advice.shortlist)};
  for (const ShortlistEntry& entry : advice.shortlist.entries) {
    if (!entry.performance) continue;
    conclusion.kind = AnswerKind::none_ranked;
    if (entry.performance->meets_limits) conclusion.some_device_meets_limits = true;
  }
  if (advice.best) conclusion.kind = AnswerKind::misses_limits;
  // A network with uncounted work is never ranked, but the advice for its layers stands.
  const bool answered =
      is_recommended(advice.best) || (!advice.complete && conclusion.some_device_meets_limits);
  conclusion.succeeded = answered && advice.failures.empty();
  if (!is_recommended(advice.best)) return conclusion;

  const BestChoice& best = *advice.best;
  const Performance& run = best.performance;
  conclusion.kind = AnswerKind::recommended;
  conclusion.ties = ties_of(best, advice.shortlist);
  conclusion.rivals = rivals_of(best, advice.shortlist);
  const Headroom& left = run.headroom;
  const double tightest = std::min({left.latency.value_or(1), left.ttft.value_or(1),
                                    goal.default_tpot ? 1 : left.tpot.value_or(1)});
  conclusion.near_latency_limit = (1 - tightest) * (1 + run.time_margin) > 1;
  conclusion.provisional = is_provisional(best, advice.shortlist);
  return conclusion;
}

}  // namespace ridgebench::advice
