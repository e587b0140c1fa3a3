#include "roofline/advice/plan.hpp"

#include <algorithm>
#include <tuple>

#include "roofline/advice/shortlist.hpp"
#include "roofline/totals.hpp"

namespace ridgebench::advice {
namespace {

using Members = std::vector<std::size_t>;

/// A split that gains less, and that inside the errors, is not worth a second device.
constexpr double kLeastGain = 0.05;

struct Option {
  const Trial* trial;
  Members members;
  Assignment sites;
  Performance performance;

  [[nodiscard]] auto order() const {
    const bool meets = performance.meets_limits;
    return std::tuple(!meets, meets ? 0 : performance.strain(), *performance.value);
  }
};

class Planner {
 public:
  Planner(const Question& question, std::optional<PowerBasis> basis)
      : question_(question), basis_(basis) {}

  [[nodiscard]] std::optional<Plan> search(std::span<const Trial> trials) {
    if (!question_.complete) return std::nullopt;
    for (const Trial& trial : trials) {
      for (std::size_t candidate = 0; candidate < question_.candidates.size(); ++candidate) {
        if (const auto run = alone(question_, trial, candidate, basis_))
          offer({&trial, {candidate}, Assignment(trial.network->layers.size()), *run});
      }
    }
    const std::optional<Option> single = best_;
    const Goal& goal = question_.goal;
    Count tried = 0;
    for (const Trial& trial : trials) {
      trial_ = &trial;
      const auto all = machines();
      tried = std::max<Count>(tried, std::ssize(all));
      for (const Members& members : all) {
        try_machine(members, goal.objective);
        // The placement of least energy may be too slow where the fastest is not.
        if (goal.objective == Objective::energy && goal.max_latency_s)
          try_machine(members, Objective::latency);
      }
    }
    if (!best_) return std::nullopt;
    trial_ = best_->trial;
    Plan found = describe(*best_);
    found.optimal = optimal_;
    found.machines = tried;
    if (single) found.best_single = question_.candidates[single->members[0]].device.name;
    if (found.parts.size() > 1) judge_split(found, single);
    return found;
  }

 private:
  void judge_split(Plan& plan, const std::optional<Option>& single) const {
    const Performance& ours = plan.performance;
    plan.split = Split::needed;
    plan.advised = true;
    if (!single || (ours.meets_limits && !single->performance.meets_limits)) return;
    const Performance& theirs = single->performance;
    plan.saving = 1 - *ours.value / *theirs.value;
    plan.split = clearly_better(*best_, *single) ? Split::pays : Split::within_errors;
    const double gain = ours.meets_limits ? *plan.saving : 1 - ours.strain() / theirs.strain();
    plan.advised = plan.split == Split::pays || gain >= kLeastGain;
  }

  [[nodiscard]] Machine machine_of(const Members& members) const {
    return {question_, *trial_, members, basis_};
  }

  void offer(Option option) {
    const Performance& run = option.performance;
    if (!run.value || run.headroom.memory.value_or(0) < 0) return;
    if (question_.goal.max_power_w && !run.rated_w) return;
    if (!best_ || option.order() < best_->order()) best_ = std::move(option);
  }

  /// Whether it runs some layer, and has all that the goal asks of it.
  [[nodiscard]] bool eligible(std::size_t candidate) const {
    const Goal& goal = question_.goal;
    if (!trial_->estimates[candidate]) return false;
    if (goal.objective == Objective::cost && !question_.candidates[candidate].price_per_hour)
      return false;
    if (goal.max_power_w && machine_of({candidate}).rated_w(0).value_or(kNever) > *goal.max_power_w)
      return false;
    return std::ranges::any_of(*trial_->estimates[candidate], [&](const auto& estimate) {
      return estimate->time_s && (goal.objective != Objective::energy || estimate->watts(basis_));
    });
  }

  [[nodiscard]] std::vector<Members> machines() const {
    Members hosts;
    Members accelerators;
    for (std::size_t candidate = 0; candidate < question_.candidates.size(); ++candidate) {
      if (eligible(candidate))
        (question_.candidates[candidate].is_host() ? hosts : accelerators).push_back(candidate);
    }
    std::vector<Members> groups;
    const Assignment whole(trial_->network->layers.size());
    for (const std::size_t accelerator : accelerators) {
      // Layers run one after another, so a further chip adds only memory: one to spare is enough.
      const Machine one = machine_of({accelerator});
      const double needed = one.held_bytes(whole, 0) / one.capacity_bytes(0);
      groups.push_back({accelerator});
      for (Count chips = 2;
           needed > 1 && chips <= question_.goal.accelerators && real(chips) < needed + 2; ++chips)
        groups.emplace_back(chips, accelerator);
    }
    if (question_.goal.mixed && accelerators.size() > 1) groups.push_back(accelerators);

    std::vector<Members> found;
    for (const Members& group : groups) {
      if (group.size() > 1) found.push_back(group);
      for (const std::size_t host : hosts) found.emplace_back(group).push_back(host);
    }
    return found;
  }

  /// The best value so far, in the unit of a machine's choices.
  [[nodiscard]] double bound(const Members& members, Objective objective) const {
    if (!best_ || !best_->performance.meets_limits || objective != question_.goal.objective)
      return kNever;
    const Performance& best = best_->performance;
    const double batches = real(trial_->batch) / real(best.batch);
    if (objective == Objective::energy) return batches * *best.energy_j;
    if (objective != Objective::cost) return batches * best.time_s;
    double least = kNever;  // A placement need not use every member, but it uses one.
    for (const std::size_t member : members)
      least = std::min(least, *question_.candidates[member].price_per_hour);
    return batches * *best.cost * kSecondsPerHour / least;
  }

  void try_machine(const Members& members, Objective objective) {
    const Machine machine = machine_of(members);
    const Placement found =
        place(*trial_->network, machine.choices(objective), bound(members, objective));
    optimal_ = optimal_ && found.exact;
    if (!found.sites) return;
    const Performance run = machine.run(*found.sites);
    // A limit that the search did not see may rule out its result, and leave a better one unfound.
    if (objective == Objective::energy && run.headroom.latency.value_or(0) < 0) optimal_ = false;
    if (members.size() > 2 && (objective == Objective::cost || objective == Objective::energy ||
                               run.headroom.power.value_or(0) < 0))
      optimal_ = false;
    offer({trial_, members, *found.sites, run});
  }

  /// Layers that stay on the single device have the same error on both sides, so it cancels.
  [[nodiscard]] bool clearly_better(const Option& split, const Option& single) const {
    const Performance& ours = split.performance;
    const Performance& theirs = single.performance;
    if (split.trial != single.trial || question_.goal.objective == Objective::energy ||
        question_.goal.objective == Objective::cost)
      return ours.score().clearly_beats(theirs.score());
    const Machine machine = machine_of(split.members);
    double shared_s = 0;
    double shared_error_s = 0;
    for (std::size_t i = 0; i < split.sites.size(); ++i) {
      if (split.members[split.sites[i]] != single.members[0]) continue;
      const Estimate& estimate = machine.estimate(split.sites[i], i);
      const double seconds = *estimate.time_s * trial_->network->layers[i].count;
      const double link_s = machine.host_seconds(split.sites[i], i);
      shared_s += seconds + link_s;
      shared_error_s += seconds * estimate.margin() + link_s * kUnvalidatedMargin;
    }
    const auto rest = [&](const Performance& run) {
      const double seconds = run.time_s - shared_s;
      return Score{seconds, (run.time_s * run.time_margin - shared_error_s) / seconds};
    };
    return rest(ours).clearly_beats(rest(theirs));
  }

  [[nodiscard]] Plan describe(const Option& option) const {
    const Machine machine = machine_of(option.members);
    const Network& network = *trial_->network;
    Plan plan{option.performance};
    std::vector<std::optional<std::size_t>> part_of(option.members.size());
    std::vector<Count> chips(question_.candidates.size());
    for (std::size_t i = 0; i < option.sites.size(); ++i) {
      const std::size_t site = option.sites[i];
      if (!part_of[site]) {
        const Device& device = question_.candidates[option.members[site]].device;
        const Count number = ++chips[option.members[site]];
        part_of[site] = plan.parts.size();
        plan.parts.push_back({.device = number > 1 ? concat(device.name, '#', number) : device.name,
                              .chip = device.name,
                              .dtype = machine.dtype(site),
                              .provenance = device.provenance,
                              .memory_bytes = machine.held_bytes(option.sites, site)});
      }
      Part& part = plan.parts[*part_of[site]];
      const NetworkLayer& step = network.layers[i];
      const double seconds = *machine.estimate(site, i).time_s * step.count;
      ++part.layers;
      part.time_s += seconds;
      plan.stops.push_back({part.device, seconds, machine.host_seconds(site, i, step.from_host),
                            machine.host_seconds(site, i, step.to_host)});
    }
    for (const auto& [i, to] : crossings(network, option.sites)) {
      const NetworkLayer& step = network.layers[i];
      plan.stops[i].after_s += step.count * machine.route(option.sites[i], to).of(step.sent);
      ++plan.crossings;
    }
    return plan;
  }

  const Question& question_;
  std::optional<PowerBasis> basis_;
  const Trial* trial_ = nullptr;  ///< The one that is being searched, and then the best.
  std::optional<Option> best_;
  bool optimal_ = true;
};

}  // namespace

std::optional<Plan> plan(const Question& question, std::optional<PowerBasis> basis) {
  return Planner(question, basis).search(std::span(question.trials).first(1));
}

std::optional<Plan> plan_at_best_batch(const Question& question, std::optional<PowerBasis> basis) {
  return Planner(question, basis).search(question.ranked_trials());
}

}  // namespace ridgebench::advice
