#include <gtest/gtest.h>

#include "roofline/advice/layers.hpp"
#include "roofline/advice/padding.hpp"
#include "roofline/advice/plan.hpp"
#include "roofline/advice/reasons.hpp"
#include "roofline/advice/shortlist.hpp"
#include "roofline/units.hpp"

namespace ridgebench::advice {
namespace {

using Names = std::vector<std::string>;

/// Layers of a million weights, with a million elements in and out. In f16 a transfer takes 2 ms.
class Bench {
 public:
  explicit Bench(std::size_t layers) {
    Workload workload;
    for (std::size_t i = 0; i < layers; ++i) {
      workload.nodes.push_back(
          standalone_node(std::to_string(i), Gemm{.m = 1000, .n = 1000, .k = 1000}));
    }
    question.trials = {{1, std::make_shared<const Network>(network_of(workload))}};
  }

  /// A time of 0 is a refusal.
  Candidate& add(const std::string& name, Chip chip, const std::vector<double>& milliseconds,
                 Estimate like = {.dtype = DType::f16, .uncertainty = 0.01}) {
    Estimates estimates;
    for (const double time : milliseconds) {
      like.time_s = time > 0 ? std::optional(time / 1e3) : std::nullopt;
      estimates.push_back(std::make_shared<const Estimate>(like));
    }
    question.trials[0].estimates.push_back(std::make_shared<const Estimates>(estimates));
    return question.candidates.emplace_back(
        Candidate{.device = {.name = name, .description = {}, .chip = chip},
                  .link_bytes_per_s = 1e9,
                  .link_latency_s = 0});
  }

  [[nodiscard]] Shortlist ranked() const { return shortlist(question, basis_of(question)); }
  [[nodiscard]] Plan planned() const { return plan(question, basis_of(question)).value(); }
  [[nodiscard]] Names places() const {
    Names names;
    for (const Stop& stop : planned().stops) names.push_back(stop.device);
    return names;
  }

  Question question;
};

Parameter parameter(const char* key, double value) { return {key, value, Basis::assumed, {}}; }

Estimate drawing(double watts, double idle_w, PowerBasis basis = PowerBasis::metered) {
  return {.dtype = DType::f16,
          .uncertainty = 0.01,
          .power_basis = basis,
          .power_w = watts,
          .idle_w = idle_w};
}

TEST(Plan, EachLayersWinnerLosesToOneDeviceOnceTransfersArePaid) {
  Bench bench(4);
  bench.add("cpu", Chip::cpu, {10, 1, 10, 1.5});
  bench.add("gpu", Chip::gpu, {1, 2, 1, 1});
  Names winners;
  for (const Contest& each : contests(bench.question, {})) winners.push_back(each.best->device);
  EXPECT_EQ(winners, (Names{"gpu", "cpu", "gpu", "gpu"}));
  // The winners would take 4 ms and four transfers; the GPU takes 5 ms and two.
  EXPECT_EQ(bench.places(), Names(4, "gpu"));
  EXPECT_DOUBLE_EQ(bench.planned().performance.time_s, 9e-3);
  EXPECT_EQ(bench.planned().split, Split::does_not_pay);
}

TEST(Plan, ASplitPaysOnlyBeyondTheErrorsOfTheLayersThatMove) {
  for (const auto& [on_gpu, split] : {std::pair{7.5, Split::within_errors}, {20.0, Split::pays}}) {
    Bench bench(3);
    bench.add("cpu", Chip::cpu, {900, 3, 900});
    bench.add("gpu", Chip::gpu, {100, on_gpu, 100}, {.dtype = DType::f16});
    EXPECT_EQ(bench.places(), (Names{"gpu", "cpu", "gpu"}));
    EXPECT_DOUBLE_EQ(bench.planned().performance.time_s, 211e-3);
    EXPECT_EQ(bench.planned().split, split);
  }
}

TEST(Plan, AChangeOfPrecisionIsPaidAndTheNarrowerFormCrosses) {
  Bench bench(2);
  bench.add("cpu", Chip::cpu, {1, 0}, {.dtype = DType::f32}).memory_bytes_per_s = 6e9;
  bench.add("gpu", Chip::gpu, {0, 1}).memory_bytes_per_s = 1e12;
  const Plan found = bench.planned();
  // 6 MB through the host's memory, 2 MB over the link, and 2 MB back.
  EXPECT_DOUBLE_EQ(found.performance.transfer_s, 5e-3);
  EXPECT_EQ(found.split, Split::needed);
}

TEST(Plan, WhatDoesNotFitGoesToTheHostOrOverThePeerLink) {
  Bench bench(4);
  bench.add("cpu", Chip::cpu, {50, 60, 70, 40});
  // Room for three layers' weights beside an input and an output.
  bench.add("gpu", Chip::gpu, {1, 1, 1, 1}).device.parameters = {
      parameter("memory_gib", 10.5e6 / kGiB), parameter("link_bandwidth_gb_s", 10)};
  EXPECT_EQ(bench.ranked().winners, Names{"cpu"});
  EXPECT_EQ(bench.places(), (Names{"gpu", "gpu", "gpu", "cpu"}));
  bench.question.goal.accelerators = 2;
  EXPECT_EQ(bench.places().back(), "gpu#2");
  EXPECT_DOUBLE_EQ(bench.planned().performance.time_s, 8.206e-3);
}

TEST(Plan, TwoKindsOfAcceleratorShareAMachineOnlyIfAsked) {
  Bench bench(2);
  bench.add("gpu", Chip::gpu, {1, 50});
  bench.add("npu", Chip::npu, {60, 1});
  EXPECT_EQ(bench.places(), Names(2, "gpu"));
  bench.question.goal.mixed = true;
  EXPECT_EQ(bench.places(), (Names{"gpu", "npu"}));
  EXPECT_DOUBLE_EQ(bench.planned().performance.transfer_s, 8e-3);
}

TEST(Plan, AWaitingDeviceDrawsItsIdleWatts) {
  Bench bench(2);
  bench.question.goal.objective = Objective::energy;
  bench.add("cpu", Chip::cpu, {1, 1000}, drawing(100, 10));
  bench.add("gpu", Chip::gpu, {100, 1}, drawing(200, 20));
  EXPECT_DOUBLE_EQ(*bench.planned().performance.energy_j, 0.120 + 0.210 + 4e-3 * 30);
}

TEST(Shortlist, OverlappingMarginsTieAndAnUnvalidatedRivalMakesItProvisional) {
  Bench bench(1);
  bench.add("slow", Chip::cpu, {1.5});
  bench.add("fast", Chip::cpu, {1});
  bench.add("close", Chip::cpu, {1.015});
  EXPECT_EQ(bench.ranked().winners, (Names{"fast", "close"}));
  EXPECT_FALSE(bench.ranked().provisional);
  bench.add("unvalidated", Chip::cpu, {1.2}, {});
  EXPECT_EQ(bench.ranked().winners, (Names{"fast", "close", "unvalidated"}));
  EXPECT_TRUE(bench.ranked().provisional);
  EXPECT_EQ(contests(bench.question, {})[0].ties, 2);
}

TEST(Shortlist, AWideMarginLiftsNoDeviceOverABetterEstimate) {
  Bench bench(1);
  bench.add("vague", Chip::cpu, {1.2}, {});
  bench.add("best", Chip::cpu, {1});
  bench.add("second", Chip::cpu, {1.1});
  EXPECT_EQ(bench.ranked().winners, Names{"best"});
  EXPECT_EQ(contests(bench.question, {})[0].ties, 0);
}

TEST(Plan, ASplitInsideTheErrorsIsAdvisedIfItSavesMuch) {
  for (const auto& [on_gpu, advised] : {std::pair{20.5, false}, {23.0, true}}) {
    Bench bench(2);
    bench.add("cpu", Chip::cpu, {900, 20}, {.dtype = DType::f16});
    bench.add("gpu", Chip::gpu, {10, on_gpu}, {.dtype = DType::f16});
    EXPECT_EQ(bench.planned().split, Split::within_errors);
    EXPECT_EQ(bench.planned().advised, advised);
  }
}

TEST(Shortlist, ATotalWithWorkMissingIsNeverRanked) {
  Bench bench(2);
  bench.add("partial", Chip::cpu, {1, 0});
  bench.add("whole", Chip::cpu, {5, 5});
  EXPECT_EQ(bench.ranked().winners, Names{"whole"});
  EXPECT_FALSE(bench.ranked().entries[1].performance);
  bench.question.complete = false;
  EXPECT_TRUE(bench.ranked().winners.empty());
  EXPECT_FALSE(plan(bench.question, {}));
}

TEST(Shortlist, TheNearestMissExceedsItsWorstLimitLeast) {
  Bench bench(1);
  bench.question.goal = {.max_latency_s = 1e-3, .max_power_w = 100};
  bench.add("hot", Chip::cpu, {0.5}, drawing(300, 1));
  bench.add("near", Chip::cpu, {1.5}, drawing(120, 1));
  bench.add("slow", Chip::cpu, {2}, drawing(10, 1));
  bench.add("no watts", Chip::cpu, {0.1});
  EXPECT_TRUE(bench.ranked().winners.empty());
  EXPECT_EQ(bench.ranked().nearest_miss, "near");
}

TEST(Shortlist, EnergyTakesOneBasisAndTheRestBreakEven) {
  Bench bench(1);
  bench.question.goal.objective = Objective::energy;
  Estimate modelled = drawing(1, 1, PowerBasis::activity);
  modelled.tdp_w = 400;
  Estimate rated = drawing(50, 50, PowerBasis::tdp);
  rated.tdp_w = 50;
  bench.add("modelled", Chip::cpu, {1}, modelled);
  bench.add("rated", Chip::cpu, {2}, rated);
  bench.add("no watts", Chip::cpu, {4});
  EXPECT_EQ(bench.ranked().winners, Names{"rated"});
  EXPECT_DOUBLE_EQ(*bench.ranked().entries[2].break_even_w, 25);
}

TEST(Network, AResidualWaitsInMemoryAndACacheOfKeysStays) {
  const Layer wide = Eltwise{.size = 100};
  const Network network = network_of({.name = "net",
                                      .nodes = {{"a", wide},
                                                {"b", Eltwise{.size = 8}},
                                                {"c", Attention{.kv = 50, .dim = 8}},
                                                {"d", wide}},
                                      .edges = {{0, 1, 100}, {1, 2, 8}, {0, 3, 100}, {2, 3, 8}}});
  EXPECT_EQ(network.layers[0].sent, 100);
  EXPECT_EQ(network.layers[2].live, 100 + 8 + 8);
  EXPECT_EQ(network.resident, std::vector<double>{2 * 50 * 8});
  EXPECT_THROW((void)network_of({.name = "net", .nodes = {{"a", wide}}, .edges = {{0, 0, 1}}}),
               InputError);
}

TEST(Reasons, ComeFromTheRecord) {
  Record record;
  record.macs = 1;
  record.intensity = 1.999;
  record.ridge = 2706.2;
  record.bound = Bound::memory;
  record.cycles = 100;
  record.details = {{"padding_waste", 0.88}, {"stall_cycles_weights", 63}};
  EXPECT_EQ(
      explain(record,
              {.name = "tpu", .description = {}, .parameters = {parameter("array_side", 256)}}),
      "memory-bound: 2 ops/byte against a ridge of 2706; fills 12% of the 256x256 array; "
      "waits for weights for 63% of its cycles");
}

TEST(Padding, OnlyASizeJustOverAMultipleIsAnOverhang) {
  const auto found = overhangs(Gemm{.m = 3, .n = 257, .k = 500}, 256);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(to_text(found[0].layer), "gemm:m=3,n=256,k=500");
  EXPECT_EQ(found[0].padded, 512);
}

}  // namespace
}  // namespace ridgebench::advice
