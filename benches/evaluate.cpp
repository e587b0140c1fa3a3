#include "benches/evaluate.hpp"

#include <algorithm>
#include <numeric>

#include "compiler/memory.hpp"
#include "roofline/scaling.hpp"

namespace ridgebench {
namespace {

// Layers that take turns on a real device finish together, and Ctrl-C loses those under way.
constexpr double kMostTakingTurns = 8;
constexpr Seconds kBudgetOfOneGroup{0.8};

std::vector<std::size_t> all_nodes(const Plan& plan) {
  std::vector<std::size_t> nodes(plan.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

/// Adds what the plan knows of a record, and the runner does not.
void identify(Record& record, const Plan& plan, std::size_t index, const RunOptions& options) {
  const PlanNode& node = plan.nodes[index];
  record.workload = plan.name;
  record.index = static_cast<Count>(index);
  record.asked_bits =
      options.dtype ? format_of(*options.dtype).bits : options.precision_for(is_grid(node.layer));
  if (!is_grid(node.layer)) record.pass = name_of(plan.pass);
  record.phase = node.phase;
  if (node.gradient_of) record.gradient_of = kind_of(plan.nodes[*node.gradient_of].layer);
}

/// What one chip holds while each node runs. Weights count in the format that they are stored in,
/// even on a device that is timed on widened ones.
std::vector<double> held_bytes(const Plan& plan, const Runner& runner, const DTypeChoice& dtypes) {
  MemoryUse use = memory_use(plan_memory(plan), precisions_of(plan, runner, dtypes));
  const double resident = use.all_resident();
  for (double& bytes : use.live) bytes += resident;
  return std::move(use.live);
}

}  // namespace

Evaluation evaluate(const Plan& plan, const Runner& runner, const EvaluateOptions& options) {
  const DataParallelism chips(plan, runner.backend().device());
  const DTypeChoice dtypes = options.dtypes ? *options.dtypes : choose_dtypes(plan, runner);
  const std::vector<std::size_t> nodes = options.only ? *options.only : all_nodes(plan);
  std::vector<KernelRun> runs;
  for (const std::size_t index : nodes) {
    const PlanNode& node = plan.nodes.at(index);
    runs.push_back({&node, dtypes.of(node.layer), false, own_formats(plan.tensors, node)});
  }
  const std::vector<double> held = held_bytes(plan, runner, dtypes);
  const auto memory_gib = runner.backend().device().find("memory_gib");

  const auto group = static_cast<std::size_t>(
      std::clamp(kBudgetOfOneGroup.value / runner.options().budget.value, 1.0, kMostTakingTurns));
  Evaluation evaluation;
  for (std::size_t first = 0; first < runs.size(); first += group) {
    runner.run(std::span(runs).subspan(first, std::min(group, runs.size() - first)),
               [&](std::size_t position, std::vector<Record> records) {
                 const std::size_t index = nodes[first + position];
                 for (Record& record : records) {
                   identify(record, plan, index, runner.options());
                   record.memory_bytes = held[index];
                   if (memory_gib) record.fits = held[index] <= *memory_gib * kGiB;
                   chips.widen(record, plan.nodes[index]);
                 }
                 if (options.on_finished) options.on_finished(index, records);
                 std::ranges::move(records, std::back_inserter(evaluation.records));
               });
  }
  if (evaluation.records.empty()) return evaluation;
  if (!std::ranges::is_sorted(evaluation.records, {}, &Record::index))
    std::ranges::stable_sort(evaluation.records, {}, &Record::index);
  const std::array summary{WorkloadSummary{plan.name, std::ssize(plan.nodes), plan.complete}};
  evaluation.total = network_totals(evaluation.records, summary).front();
  return evaluation;
}

}  // namespace ridgebench
