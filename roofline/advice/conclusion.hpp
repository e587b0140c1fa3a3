#pragma once
#include "roofline/advice/network_advice.hpp"

namespace ridgebench::advice {

enum class AnswerKind : std::uint8_t { recommended, misses_limits, none_ranked, none_runs };
constexpr auto names(AnswerKind /*tag*/) {
  return std::array{"recommended", "misses-limits", "none-ranked", "none-runs"};
}

enum class RivalRole : std::uint8_t { best_single, runner_up, best_of_rest, measured };
constexpr auto names(RivalRole /*tag*/) {
  return std::array{"best-single", "runner-up", "best-of-rest", "measured"};
}

/// A device against which the answer is set.
struct Rival : NamedDevice {
  RivalRole role = RivalRole::runner_up;
  double ratio = 1;  ///< Its value over the answer's.
};

/// What int8 would change, if its best choice meets the limits.
struct Int8Conclusion {
  bool same_basis = true;         ///< False if the two energies rest on different kinds of watts.
  std::optional<double> ratio{};  ///< The answer's value over int8's, if they can be compared.
  bool better = false;
  std::vector<std::string> ties{};
  bool provisional = false;
};

/// What the answer should say, so that its wording has nothing left to decide.
struct Conclusion {
  AnswerKind kind = AnswerKind::none_runs;
  bool succeeded = false;                 ///< Whether the command should exit with status 0.
  bool some_device_meets_limits = false;  ///< Even one that has no rank.
  std::vector<std::string> ties{};
  std::vector<Rival> rivals{};
  bool near_latency_limit = false;  ///< Its error reaches past a limit of time.
  bool provisional = false;
  std::optional<Int8Conclusion> int8{};
  std::vector<PaddingHint> hints{};  ///< Those worth telling, the most useful first.
};

[[nodiscard]] Conclusion conclude(const NetworkAdvice& advice, const Goal& goal);

}  // namespace ridgebench::advice
