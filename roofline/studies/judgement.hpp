#pragma once
#include <cstdint>
#include <optional>
#include <span>

#include "roofline/verdicts.hpp"

// Holding values against a claim's thresholds.
namespace ridgebench::studies {

/// A non-negative value that may be off by a factor of 1 + `margin` either way.
struct UncertainValue {
  double value = 0;
  double margin = 0;
  bool validated = true;  ///< False if it rests on a model that was not compared with silicon.
};

/// The two errors may go in opposite directions, so their factors multiply.
[[nodiscard]] UncertainValue quotient(const UncertainValue& above, const UncertainValue& below);

struct Judgement {
  double value = 0;
  double margin = 0;
  std::optional<double> least = std::nullopt;
  std::optional<double> most = std::nullopt;
  bool met = false;                ///< The value itself is within the thresholds.
  Outcome outcome = Outcome::tie;  ///< A tie if the margin spans a threshold.
  bool provisional = false;        ///< The value is not validated.
  /// If provisional: the factor by which the value must be wrong to cross a threshold.
  std::optional<double> flip_factor = std::nullopt;
};

/// Throws InputError for a value that is negative or not finite, or thresholds that nothing meets.
[[nodiscard]] Judgement judge(const UncertainValue& estimate, std::optional<double> least,
                              std::optional<double> most);

enum class Answer : std::uint8_t { holds, fails, depends, needs_hardware };
constexpr auto names(Answer /*tag*/) {
  return std::array{"holds", "fails", "depends", "needs-hardware"};
}

struct Ruling {
  Answer verdict = Answer::needs_hardware;
  bool provisional = false;
  /// The smallest factor by which the unvalidated values must be wrong to make agreeing evidence
  /// disagree, or the reverse. Absent if validated values rule that out.
  std::optional<double> flip_factor = std::nullopt;
};

/// A claim holds or fails if all of its evidence does, and otherwise depends.
[[nodiscard]] Ruling rule(std::span<const Judgement> evidence);

}  // namespace ridgebench::studies
