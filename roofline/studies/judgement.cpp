#include "roofline/studies/judgement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace ridgebench::studies {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

std::optional<double> if_finite(double factor) {
  return std::isfinite(factor) ? std::optional(factor) : std::nullopt;
}

/// How many times larger or smaller than the threshold the value is; at least 1.
double factor_from(double value, std::optional<double> threshold) {
  if (!threshold || value == 0) return kNever;
  return std::max(value / *threshold, *threshold / value);
}

}  // namespace

UncertainValue quotient(const UncertainValue& above, const UncertainValue& below) {
  return {above.value / below.value, (1 + above.margin) * (1 + below.margin) - 1,
          above.validated && below.validated};
}

Judgement judge(const UncertainValue& estimate, std::optional<double> least,
                std::optional<double> most) {
  const auto [value, margin, validated] = estimate;
  if (!std::isfinite(value) || value < 0 || !(margin >= 0))
    throw InputError(concat("cannot judge a value of ", value, " with a margin of ", margin));
  if ((!least && !most) || least.value_or(1) <= 0 || most.value_or(kNever) <= least.value_or(0))
    throw InputError("a claim needs a positive threshold, or two in rising order");

  const bool met = value >= least.value_or(0) && value <= most.value_or(kNever);
  const double distance = std::min(factor_from(value, least), factor_from(value, most));
  const Outcome side = met ? Outcome::holds : Outcome::fails;
  return {.value = value,
          .margin = margin,
          .least = least,
          .most = most,
          .met = met,
          .outcome = distance < 1 + margin ? Outcome::tie : side,
          .provisional = !validated,
          .flip_factor = validated ? std::nullopt : if_finite(distance)};
}

Ruling rule(std::span<const Judgement> evidence) {
  if (evidence.empty()) return {};
  const auto all = [&](Outcome outcome) {
    return std::ranges::count(evidence, outcome, &Judgement::outcome) == std::ssize(evidence);
  };
  Ruling ruling{.verdict = Answer::depends,
                .provisional = std::ranges::any_of(evidence, &Judgement::provisional)};
  if (all(Outcome::holds)) ruling.verdict = Answer::holds;
  if (all(Outcome::fails)) ruling.verdict = Answer::fails;

  std::vector<double> met;
  std::vector<double> unmet;
  for (const Judgement& each : evidence)
    (each.met ? met : unmet).push_back(each.flip_factor.value_or(kNever));
  ruling.flip_factor = if_finite(met.empty() || unmet.empty()
                                     ? std::ranges::min(met.empty() ? unmet : met)
                                     : std::min(std::ranges::max(met), std::ranges::max(unmet)));
  return ruling;
}

}  // namespace ridgebench::studies
