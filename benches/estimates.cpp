#include "benches/estimates.hpp"

#include "benches/evaluate.hpp"
#include "benches/runtime_on_chip.hpp"

namespace ridgebench {
namespace {

constexpr std::size_t kPredictionsBetweenPauses = 256;

/// As `evaluate`, but a real device times only one of each set of equal launches.
Evaluation measure_distinct(const Plan& plan, const Runner& runner, EvaluateOptions options) {
  const Device& device = runner.backend().device();
  const auto launches = runner.under(plan.runtime)
                            .launches(plan, options.dtypes->neural.value_or(device.native_dtype));
  const auto alike = first_alike(plan, device, launches);
  const auto stands_in = [&](std::size_t i) {
    return alike[i] == i || (!launches.empty() && launches[i].fused_into);
  };
  options.only.emplace();
  for (std::size_t i = 0; i < alike.size(); ++i) {
    if (stands_in(i)) options.only->push_back(i);
  }
  std::vector<Record> records(alike.size());
  for (Record& record : evaluate(plan, runner, options).records)
    records[record.index] = std::move(record);
  for (std::size_t i = 0; i < alike.size(); ++i) {
    if (stands_in(i)) continue;
    records[i] = records[alike[i]];
    records[i].name = plan.nodes[i].name;
    records[i].index = static_cast<Count>(i);
    records[i].count = plan.nodes[i].count;
  }
  const std::array summary{WorkloadSummary{plan.name, std::ssize(records), plan.complete}};
  Total total = network_totals(records, summary).front();
  return {std::move(records), std::move(total)};
}

}  // namespace

advice::Estimates estimate(const Plan& plan, const advice::Network& network, const Runner& runner,
                           const advice::Candidate& candidate,
                           const std::function<void(const std::string&)>& pause) {
  if (plan.nodes.empty()) return {};
  const Device& device = runner.backend().device();
  const bool measured = device.provenance == Provenance::measured;
  const DTypeChoice dtypes = choose_dtypes(plan, runner, [&](DType dtype) {
    return advice::dtype_surcharge_s(network, candidate,
                                     precisions_of(plan, runner, {dtype, dtype}));
  });
  std::size_t done = 0;
  const EvaluateOptions options{
      .dtypes = dtypes, .on_finished = [&](std::size_t node, const std::vector<Record>& /*made*/) {
        if (measured || ++done % kPredictionsBetweenPauses == 0) pause(plan.nodes[node].name);
      }};
  // A language model has few equal layers, and its first token needs the whole prefill.
  const Evaluation run = measured && !plan.generation ? measure_distinct(plan, runner, options)
                                                      : evaluate(plan, runner, options);
  advice::Estimates estimates =
      advice::estimates_of(run.records, precisions_of(plan, runner, dtypes), *run.total, device);
  estimates.formats = runner.formats(dtypes.neural.value_or(device.native_dtype));
  return estimates;
}

}  // namespace ridgebench
