#include "roofline/advice/layers.hpp"

#include <algorithm>

#include "roofline/advice/machine.hpp"
#include "roofline/totals.hpp"

namespace ridgebench::advice {
namespace {

struct Bid {
  const Candidate* candidate;
  const Estimate* estimate;
  Score score;

  [[nodiscard]] Side side() const {
    const Device& device = candidate->device;
    return {device.name, estimate->dtype, device.provenance, *estimate->time_s,
            score.value, score.margin,    score.validated,   estimate->why};
  }
};

std::optional<Bid> bid_of(const Candidate& candidate, const Estimate& estimate, Objective objective,
                          std::optional<PowerBasis> basis) {
  std::optional<double> rate = 1;
  if (objective == Objective::energy) rate = estimate.watts(basis);
  if (objective == Objective::cost) rate = candidate.price_per_hour;
  if (!estimate.time_s || !rate) return std::nullopt;
  Bid bid{&candidate,
          &estimate,
          {*rate * *estimate.time_s, estimate.margin(), estimate.uncertainty.has_value()}};
  if (objective == Objective::cost) bid.score.value /= kSecondsPerHour;
  if (objective == Objective::energy && basis == PowerBasis::activity) {
    bid.score.margin = std::max(bid.score.margin, kUnvalidatedMargin);
    bid.score.validated = false;
  }
  return bid;
}

Contest decide(std::vector<Bid> bids) {
  std::ranges::stable_sort(bids, {}, [](const Bid& bid) { return bid.score.value; });
  std::vector<Score> scores(bids.size());
  std::ranges::transform(bids, scores.begin(), &Bid::score);
  const Leaders leaders = leaders_of(scores);
  Contest contest{.best = bids[0].side(),
                  .ties = static_cast<Count>(leaders.count) - 1,
                  .provisional = leaders.provisional,
                  .why = bids[0].estimate->why};
  if (bids.size() == 1) return contest;
  contest.runner_up = bids[1].side();
  contest.advantage = bids[1].score.value / bids[0].score.value - 1;
  return contest;
}

}  // namespace

std::vector<Contest> contests(const Question& question, std::optional<PowerBasis> basis) {
  const Trial& trial = question.trials.front();
  const auto limit = question.goal.max_power_w;
  std::vector<std::size_t> field;
  for (std::size_t candidate = 0; candidate < question.candidates.size(); ++candidate) {
    if (trial.estimates[candidate] &&
        (!limit ||
         Machine(question, trial, {candidate}, basis).rated_w(0).value_or(kNever) <= *limit))
      field.push_back(candidate);
  }

  std::vector<Contest> found;
  for (std::size_t i = 0; i < trial.network->layers.size(); ++i) {
    std::vector<Bid> bids;
    std::string why_none = "no device is within the power limit";
    for (const std::size_t index : field) {
      const Candidate& candidate = question.candidates[index];
      const Estimate& estimate = *(*trial.estimates[index])[i];
      if (const auto bid = bid_of(candidate, estimate, question.goal.objective, basis)) {
        bids.push_back(*bid);
      } else if (estimate.time_s) {
        why_none =
            "no device that runs it has a known " + std::string(name_of(question.goal.objective));
      } else if (index == field.front()) {
        why_none = "no device runs it; " + candidate.device.name + ": " + estimate.why;
      }
    }
    found.push_back(bids.empty() ? Contest{.why = why_none} : decide(std::move(bids)));
  }
  return found;
}

}  // namespace ridgebench::advice
