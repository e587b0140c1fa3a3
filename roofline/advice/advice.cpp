#include "roofline/advice/advice.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "roofline/advice/caveats.hpp"
#include "roofline/advice/stored.hpp"

namespace ridgebench::advice {
namespace {

using TrialResults = std::map<Trial, std::shared_ptr<const Estimates>>;

TrialResults by_trial(const Question& question,
                      std::span<const std::shared_ptr<const Estimates>> results) {
  const std::vector<Trial> trials = trials_needed(question);
  if (results.size() != trials.size())
    throw std::invalid_argument("advise needs one result for each trial");
  TrialResults found;
  for (std::size_t i = 0; i < trials.size(); ++i) found.emplace(trials[i], results[i]);
  return found;
}

/// Gathers each candidate's estimates, from its trials or its stored records.
Comparison compare(const Question& question, const TrialResults& trials, bool int8) {
  Goal goal = question.goal;
  if (int8) goal.dtype = DType::int8;
  std::vector<BatchResults> batches;
  for (std::size_t i = 0; i < (int8 ? question.ranked_batches() : question.networks.size()); ++i) {
    const auto& [batch, network] = question.networks[i];
    BatchResults& results = batches.emplace_back(BatchResults{batch, network.get()});
    for (std::size_t index = 0; index < question.candidates.size(); ++index) {
      const Candidate& candidate = question.candidates[index];
      auto& estimates = results.estimates.emplace_back();
      if (const auto trial = trials.find({index, batch, int8}); trial != trials.end())
        estimates = trial->second;
      // Only the main comparison at the asked batch lists a device whose records lack layers.
      if (candidate.stored && ((i == 0 && !int8) || candidate.stored->covers(*network, goal))) {
        estimates = std::make_shared<const Estimates>(
            candidate.stored->estimates(*network, goal, candidate.device));
      }
      if (estimates && estimates->size() != network->layers.size())
        throw std::invalid_argument("a trial's result is for another network");
    }
  }
  return {question, std::move(batches)};
}

/// The placement, if it is a split that beats every single device.
std::optional<Placement> if_advised(std::optional<Placement> placement) {
  if (placement && !placement->advised) placement.reset();
  return placement;
}

std::optional<BestChoice> best_choice(const Shortlist& shortlist,
                                      const std::optional<Placement>& split) {
  if (split) {
    BestChoice best{{}, split->performance, split->split};
    for (const PlacementPart& part : split->parts)
      best.parts.push_back({part.device, part.dtype, part.provenance});
    return best;
  }
  if (shortlist.winners.empty() && !shortlist.nearest_miss) return std::nullopt;
  const ShortlistEntry& first = shortlist.entries.front();
  return BestChoice{{{first.device, first.dtype, first.provenance}}, *first.performance};
}

/// The profile of the split, or else of the first device, even if that has no rank.
std::optional<Profile> best_profile(const Comparison& comparison, const Shortlist& shortlist,
                                    const std::optional<Placement>& split) {
  if (split) {
    std::vector<std::string> devices(split->parts.size());
    std::ranges::transform(split->parts, devices.begin(), &PlacementPart::device);
    return profile_of(join(devices, " + "), split->performance,
                      *comparison.at_batch(split->performance.batch).network, split->estimates);
  }
  if (shortlist.entries.empty() || !shortlist.entries.front().performance) return std::nullopt;
  const ShortlistEntry& first = shortlist.entries.front();
  const BatchResults& results = comparison.at_batch(first.performance->batch);
  return profile_of(first.device, *first.performance, *results.network,
                    *results.estimates[first.candidate]);
}

std::optional<Int8Shortlist> int8_shortlist(const Comparison& comparison) {
  if (comparison.entrants().empty()) return std::nullopt;
  Int8Shortlist list{shortlist_of(comparison), comparison.basis()};
  list.best =
      best_choice(list, if_advised(best_placement(comparison, comparison.ranked_batches())));
  return list;
}

ByName<std::optional<double>> single_device_times(const Comparison& comparison) {
  ByName<std::optional<double>> times;
  for (const std::size_t index : comparison.entrants()) {
    const auto& run = comparison.asked().alone[index];
    const bool whole = comparison.question().network().complete && run && run->fits();
    times.emplace_back(comparison.candidate(index).device.name,
                       whole ? std::optional(run->time_s) : std::nullopt);
  }
  return times;
}

/// Adds the layers that gave wrong values, each once, by their names at the asked batch.
void add_failures(std::vector<std::string>& failures, const Comparison& comparison) {
  const auto& layers = comparison.question().network().layers;
  std::set<std::string> known(failures.begin(), failures.end());
  for (const BatchResults& results : comparison.batches()) {
    for (const std::size_t index : comparison.entrants()) {
      const auto& estimates = results.estimates[index];
      for (std::size_t i = 0; estimates && i < std::min(estimates->size(), layers.size()); ++i) {
        if (!(*estimates)[i]->failed) continue;
        const std::string text = concat(comparison.candidate(index).device.name, " failed on ",
                                        layers[i].name, ": ", (*estimates)[i]->why);
        if (known.insert(text).second) failures.push_back(text);
      }
    }
  }
}

NetworkAdvice advise_network(const Comparison& comparison) {
  const Question& question = comparison.question();
  const Network& network = question.network();
  NetworkAdvice advice{.name = network.name,
                       .batch = comparison.asked().batch,
                       .layers = std::ssize(network.layers),
                       .stencils = question.stencils(),
                       .macs = network.macs,
                       .complete = network.complete,
                       .own_formats = network.quantised && question.goal.default_precision,
                       .power_basis = comparison.basis(),
                       .shortlist = shortlist_of(comparison),
                       .plan = best_placement(comparison, comparison.batches().first(1)),
                       .single_device_time_s = single_device_times(comparison),
                       .trend = batch_trend(comparison)};
  for (const NetworkAtBatch& each : question.networks) advice.batches.push_back(each.batch);
  std::ranges::sort(advice.batches);
  if (advice.plan) advice.plan_time_s = advice.plan->performance.time_s;

  const auto ranked = comparison.ranked_batches();
  const auto split =
      if_advised(ranked.size() > 1 ? best_placement(comparison, ranked) : advice.plan);
  advice.best = best_choice(advice.shortlist, split);
  advice.profile = best_profile(comparison, advice.shortlist, split);
  advice.hints = padding_hints(comparison, advice.shortlist);
  advice.caveats = caveats_of(comparison, advice.shortlist, advice.trend.at_one_batch);
  add_failures(advice.failures, comparison);
  return advice;
}

}  // namespace

Advice advise(const Question& question, std::span<const std::shared_ptr<const Estimates>> results) {
  if (question.network().layers.empty()) {
    throw InputError(concat(question.network().name,
                            " has no layer to time; `ridgebench describe` shows what was read"));
  }
  const TrialResults trials = by_trial(question, results);
  const Comparison comparison = compare(question, trials, false);
  Advice advice{advise_network(comparison)};
  if (int8_comparison(question) == Int8Comparison::made) {
    const Comparison in_int8 = compare(question, trials, true);
    advice.network.quantised = int8_shortlist(in_int8);
    add_failures(advice.network.failures, in_int8);
  }
  advice.layers = advise_layers(comparison, advice.network.plan);
  advice.conclusion = conclude(advice.network, question.goal);
  for (const Candidate& candidate : question.candidates) {
    if (!candidate.stored) continue;
    for (std::string& text : candidate.stored->warnings(question, candidate.device))
      advice.warnings.push_back(std::move(text));
  }
  return advice;
}

}  // namespace ridgebench::advice
