#include "roofline/advice/shortlist.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "roofline/efficiency.hpp"

namespace ridgebench::advice {
namespace {

bool lacks_time(const std::shared_ptr<const Estimate>& estimate) { return !estimate->time_s; }

/// Those within the limits by their value, and then the others by how far they miss.
auto order_of(const std::optional<Performance>& run) {
  if (!run) return std::tuple(4, 0.0, 0.0);
  if (run->meets_limits) return std::tuple(run->value ? 0 : 2, run->value.value_or(0), run->time_s);
  return std::tuple(run->strain() > 1 ? 1 : 3, run->strain(), run->time_s);
}

/// Of one device's batches, those within the limits come first even if they have no value: a lack
/// of a price or of watts is the same at every batch, and must not pass for a missed limit.
auto batch_order_of(const std::optional<Performance>& run) {
  if (!run) return std::tuple(2, 0.0, 0.0);
  if (run->strain() > 1) return std::tuple(1, run->strain(), run->time_s);
  return std::tuple(0, run->value.value_or(1 / run->throughput), run->time_s);
}

std::string why_not_whole(const Estimates& estimates) {
  const auto lacking = std::ranges::count_if(estimates, lacks_time);
  const std::string& why = (*std::ranges::find_if(estimates, lacks_time))->why;
  if (lacking == std::ssize(estimates)) return why;
  return concat("lacks ", lacking, " of ", estimates.size(), " layers: ", why);
}

std::optional<std::string> why_unranked(const Question& question, const Performance& run) {
  if (!question.complete) return "some of the network's work is not counted";
  if (run.headroom.memory.value_or(0) < 0) return "too little memory";
  if (run.headroom.power.value_or(0) < 0) return "over the power limit";
  if (run.headroom.latency.value_or(0) < 0) return "over the latency limit";
  if (run.meets_limits && run.value) return std::nullopt;
  if (run.meets_limits && question.goal.objective == Objective::cost)
    return "no price; --price gives one";
  return run.rated_w ? "watts on another basis; --tdp gives a common one"
                     : "no known watts; --tdp gives them";
}

Entry entry_of(const Question& question, std::span<const Trial> ranked, std::size_t candidate,
               std::optional<PowerBasis> basis) {
  const Device& device = question.candidates[candidate].device;
  Entry entry{.device = device.name, .provenance = device.provenance};
  const Trial* chosen = &ranked.front();
  for (const Trial& trial : ranked) {
    const auto run = alone(question, trial, candidate, basis);
    if (batch_order_of(run) < batch_order_of(entry.performance)) {
      entry.performance = run;
      chosen = &trial;
    }
  }
  if (!chosen->estimates[candidate]) {
    entry.unranked = "not tried at this batch";
    return entry;
  }
  const Machine machine(question, *chosen, {candidate}, basis);
  entry.dtype = machine.dtype(0);
  entry.memory_bytes = machine.held_bytes(Assignment(chosen->network->layers.size()), 0);
  entry.unranked = entry.performance ? why_unranked(question, *entry.performance)
                                     : why_not_whole(*chosen->estimates[candidate]);
  return entry;
}

void find_winners(Shortlist& list) {
  std::vector<Score> scores;
  for (const Entry& entry : list.entries) {
    if (entry.unranked) break;
    scores.push_back(entry.performance->score());
  }
  const Leaders leaders = leaders_of(scores);
  for (std::size_t i = 0; i < leaders.count; ++i) list.winners.push_back(list.entries[i].device);
  list.provisional = leaders.provisional;
}

void add_batches(Entry& entry, const Question& question, std::size_t candidate,
                 std::optional<PowerBasis> basis) {
  for (const Trial& trial : question.trials) {
    const auto run = alone(question, trial, candidate, basis);
    if (!run) continue;
    entry.by_batch.push_back(*run);
    const bool allowed = question.free_batch || &trial == &question.trials.front();
    if (allowed && run->meets_limits && question.complete &&
        run->throughput > entry.best_throughput) {
      entry.best_batch = trial.batch;
      entry.best_throughput = run->throughput;
    }
  }
  std::ranges::sort(entry.by_batch, {}, &Performance::batch);
}

Shortlist ranking(std::vector<Entry> entries) {
  Shortlist list{std::move(entries)};
  std::ranges::stable_sort(list.entries, {},
                           [](const Entry& entry) { return order_of(entry.performance); });
  find_winners(list);
  if (list.entries.empty()) return list;
  if (const auto& first = list.entries[0].performance; first && first->strain() > 1)
    list.nearest_miss = list.entries[0].device;
  return list;
}

}  // namespace

std::optional<PowerBasis> basis_of(const Question& question) {
  // `common_basis` asks only on which bases a total has watts.
  std::vector<Total> totals;
  for (const auto& estimates : question.trials.front().estimates) {
    if (!estimates) continue;
    const auto ran = std::ranges::find_if_not(*estimates, lacks_time);
    if (ran == estimates->end()) continue;
    Total& total = totals.emplace_back();
    total.complete = true;
    total.power_basis = (*ran)->power_basis;
    if (total.power_basis) total.ops_per_joule = 1;
    if ((*ran)->tdp_w) total.tdp_ops_per_joule = 1;
  }
  std::vector<const Total*> field(totals.size());
  std::ranges::transform(totals, field.begin(), [](const Total& total) { return &total; });
  return common_basis(field);
}

std::optional<Performance> alone(const Question& question, const Trial& trial,
                                 std::size_t candidate, std::optional<PowerBasis> basis) {
  const auto& estimates = trial.estimates[candidate];
  if (!estimates || std::ranges::any_of(*estimates, lacks_time)) return std::nullopt;
  return Machine(question, trial, {candidate}, basis).run(Assignment(estimates->size()));
}

Shortlist shortlist(const Question& question, std::optional<PowerBasis> basis) {
  std::vector<Entry> entries;
  for (std::size_t candidate = 0; candidate < question.candidates.size(); ++candidate) {
    entries.push_back(entry_of(question, question.ranked_trials(), candidate, basis));
    add_batches(entries.back(), question, candidate, basis);
  }
  Shortlist list = ranking(std::move(entries));
  if (question.goal.objective != Objective::energy || list.winners.empty()) return list;
  const double leader = *list.entries[0].performance->value;
  for (Entry& entry : list.entries) {
    if (entry.performance && !entry.performance->value)
      entry.break_even_w = leader * entry.performance->throughput;
  }
  return list;
}

std::vector<Lead> leads(const Question& question, std::optional<PowerBasis> basis) {
  std::vector<Lead> found;
  for (const Trial& trial : question.trials) {
    std::vector<Entry> entries;
    entries.reserve(question.candidates.size());
    for (std::size_t candidate = 0; candidate < question.candidates.size(); ++candidate)
      entries.push_back(entry_of(question, {&trial, 1}, candidate, basis));
    found.push_back({trial.batch, ranking(std::move(entries)).winners});
  }
  std::ranges::sort(found, {}, &Lead::batch);
  return found;
}

}  // namespace ridgebench::advice
