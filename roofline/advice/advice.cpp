#include "roofline/advice/advice.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "roofline/advice/caveats.hpp"
#include "roofline/advice/serving.hpp"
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
      if (const auto trial = trials.find({index, batch, int8, network->tensor_parallel});
          trial != trials.end())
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
                      *comparison.results_of(split->performance).network, split->estimates);
  }
  if (shortlist.entries.empty() || !shortlist.entries.front().performance) return std::nullopt;
  const ShortlistEntry& first = shortlist.entries.front();
  const BatchResults& results = comparison.results_of(*first.performance);
  return profile_of(first.device, *first.performance, *results.network,
                    *results.estimates[first.candidate]);
}

/// Of the machines that keep the limits, that of the fewest chips and then watts, at its best
/// batch. Without prices or a rate, it is the other end of what a buyer may want.
std::optional<BestChoice> smallest_choice(const Comparison& comparison,
                                          const Shortlist& shortlist) {
  const Goal& goal = comparison.goal();
  const bool has_limit = goal.max_latency_s || goal.max_ttft_s || goal.max_tpot_s;
  if (!has_limit || goal.rate || shortlist.winners.empty() || goal.objective == Objective::cost ||
      goal.objective == Objective::energy)
    return std::nullopt;
  const auto size = [](const Performance& run) {
    return std::tuple(run.tensor_parallel, run.rated_w.value_or(kNever), run.value);
  };
  std::optional<BestChoice> smallest;
  const Performance& winner = *shortlist.entries[0].performance;
  for (const ShortlistEntry& entry : shortlist.entries) {
    // A processor's watts leave out its memory, which is what holds the network.
    if (comparison.candidate(entry.candidate).is_host()) continue;
    for (const BatchResults& results : comparison.ranked_batches()) {
      const auto& run = results.alone[entry.candidate];
      if (run && run->meets_limits && size(*run) < size(smallest ? smallest->performance : winner))
        smallest = BestChoice{{{entry.device, entry.dtype, entry.provenance}}, *run};
    }
  }
  return smallest;
}

/// A split has no time to the first token, so a language model takes one only where it must.
std::optional<Placement> advised_split(const Comparison& comparison, const Shortlist& shortlist) {
  if (!comparison.question().network().generation)
    return if_advised(best_placement(comparison, comparison.ranked_batches()));
  if (!shortlist.winners.empty()) return std::nullopt;
  auto split = if_advised(best_placement(comparison, comparison.batches().first(1)));
  return split && split->performance.meets_limits ? split : std::nullopt;
}

/// A language model is searched again only on the first few devices of the main ranking.
Comparison search_leaders_in_int8(const Comparison& start, const Shortlist& main,
                                  const FurtherTrials& further) {
  constexpr std::size_t kMostDevices = 3;
  std::vector<std::size_t> leaders;
  std::vector batches{start.asked()};
  for (const ShortlistEntry& entry : main.entries) {
    auto& estimates = batches[0].estimates[entry.candidate];
    if (!estimates || !start.candidate(entry.candidate).predicts()) continue;
    if (leaders.size() < kMostDevices) {
      leaders.push_back(entry.candidate);
    } else {
      estimates = nullptr;
    }
  }
  return search_machines({start.question(), std::move(batches)}, further, leaders, true);
}

std::optional<Int8Shortlist> int8_shortlist(const Comparison& comparison) {
  if (comparison.entrants().empty()) return std::nullopt;
  Int8Shortlist list{shortlist_of(comparison), comparison.basis()};
  list.best = best_choice(list, advised_split(comparison, list));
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
      if (!estimates || estimates->size() != layers.size()) continue;
      for (std::size_t i = 0; i < layers.size(); ++i) {
        if (!(*estimates)[i]->failed) continue;
        const std::string text = concat(comparison.candidate(index).device.name, " failed on ",
                                        layers[i].name, ": ", (*estimates)[i]->why);
        if (known.insert(text).second) failures.push_back(text);
      }
    }
  }
}

NetworkAdvice advise_network(const Comparison& comparison, const FurtherTrials& further) {
  const Question& question = comparison.question();
  const Network& network = question.network();
  NetworkAdvice advice{.name = network.name,
                       .goal = question.goal,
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
  if (network.generation) {
    if (const auto* words = std::get_if<Embedding>(&network.layers.front().layer))
      advice.input_len = words->lookups / network.generation->prompts;
    advice.output_len = network.generation->output_len;
  }
  std::set<Count> batches;
  for (const BatchResults& each : comparison.batches()) batches.insert(each.batch);
  advice.batches.assign(batches.begin(), batches.end());
  if (advice.plan) advice.plan_time_s = advice.plan->performance.time_s;
  for (ShortlistEntry& entry : advice.shortlist.entries)
    entry.misfits = misfits_of(comparison, further, entry.candidate);

  const bool is_the_plan = !network.generation && comparison.ranked_batches().size() == 1;
  const auto split =
      is_the_plan ? if_advised(advice.plan) : advised_split(comparison, advice.shortlist);
  advice.best = best_choice(advice.shortlist, split);
  advice.smallest = smallest_choice(comparison, advice.shortlist);
  if (advice.stencils < advice.layers)
    advice.runtimes = runtime_effects(comparison, advice.shortlist, further);
  advice.profile = best_profile(comparison, advice.shortlist, split);
  advice.hints = padding_hints(comparison, advice.shortlist);
  advice.caveats = caveats_of(comparison, advice.shortlist, advice.trend.at_one_batch);
  add_failures(advice.failures, comparison);
  return advice;
}

}  // namespace

Advice advise(const Question& question, std::span<const std::shared_ptr<const Estimates>> results,
              const FurtherTrials& further) {
  if (question.network().layers.empty()) {
    throw InputError(concat(question.network().name,
                            " has no layer to time; `ridgebench describe` shows what was read"));
  }
  const TrialResults trials = by_trial(question, results);
  const bool searched = question.network().generation && further.run;
  const Comparison start = compare(question, trials, false);
  const Comparison comparison =
      searched ? search_machines(start, further, start.entrants(), false) : start;
  if (question.goal.default_tpot && shortlist_of(comparison).winners.empty()) {
    Question unlimited = question;
    unlimited.goal.max_tpot_s.reset();
    unlimited.goal.default_tpot = false;
    return advise(unlimited, results, further);
  }
  Advice advice{advise_network(comparison, further)};
  if (int8_comparison(question) == Int8Comparison::made) {
    const Comparison tried = compare(question, trials, true);
    const Comparison in_int8 =
        searched ? search_leaders_in_int8(tried, advice.network.shortlist, further) : tried;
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
