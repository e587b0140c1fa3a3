#include "roofline/advice/comparison.hpp"

#include <algorithm>

#include "roofline/advice/device_group.hpp"
#include "roofline/efficiency.hpp"

namespace ridgebench::advice {
namespace {

bool has_time(const std::shared_ptr<const Estimate>& estimate) {
  return estimate->time_s.has_value();
}

std::optional<PowerBasis> basis_of(const BatchResults& results) {
  // `common_basis` looks only at which bases a total has watts on.
  std::vector<Total> totals;
  for (const auto& estimates : results.estimates) {
    if (!estimates) continue;
    const auto ran =
        std::ranges::find_if(*estimates, [](const auto& each) { return each->time_s > 0; });
    if (ran == estimates->end()) continue;
    Total& total = totals.emplace_back();
    total.complete = true;
    total.power_basis = (*ran)->power_basis;
    if (total.power_basis) total.ops_per_joule = 1;
    if ((*ran)->tdp_w) total.tdp_ops_per_joule = 1;
  }
  std::vector<const Total*> pointers(totals.size());
  std::ranges::transform(totals, pointers.begin(), [](const Total& total) { return &total; });
  return common_basis(pointers);
}

}  // namespace

Comparison::Comparison(const Question& question, std::vector<BatchResults> batches)
    : question_(question), batches_(std::move(batches)), basis_(basis_of(asked())) {
  for (std::size_t index = 0; index < question.candidates.size(); ++index) {
    if (asked().estimates[index]) entrants_.push_back(index);
  }
  for (BatchResults& results : batches_) {
    results.alone.assign(question.candidates.size(), std::nullopt);
    for (const std::size_t index : entrants_) results.alone[index] = run_alone(results, index);
  }
}

std::span<const BatchResults> Comparison::ranked_batches() const {
  if (question_.ranks_other_batches()) return batches_;
  return batches().first(std::ranges::count(batches_, asked().batch, &BatchResults::batch));
}

const BatchResults& Comparison::results_of(const Performance& run) const {
  return *std::ranges::find_if(batches_, [&](const BatchResults& each) {
    return each.batch == run.batch && each.network->tensor_parallel == run.tensor_parallel;
  });
}

std::optional<Performance> Comparison::run_alone(const BatchResults& results,
                                                 std::size_t index) const {
  const auto& estimates = results.estimates[index];
  if (!estimates || !std::ranges::all_of(*estimates, has_time)) return std::nullopt;
  return DeviceGroup(*this, results, {index}).run(Assignment(estimates->size()));
}

BatchResults Comparison::try_further(const FurtherTrials& further, const Trial& trial,
                                     const Network& network) const {
  BatchResults results{trial.batch, &network};
  results.estimates.resize(question_.candidates.size());
  results.alone.resize(question_.candidates.size());
  results.estimates[trial.candidate] = further.run(trial);
  results.alone[trial.candidate] = run_alone(results, trial.candidate);
  return results;
}

}  // namespace ridgebench::advice
