#include "roofline/advice/advice.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "compiler/compile.hpp"
#include "roofline/advice/batches.hpp"
#include "roofline/advice/default_devices.hpp"
#include "roofline/advice/padding.hpp"
#include "roofline/advice/reasons.hpp"
#include "roofline/advice/stored.hpp"
#include "roofline/totals.hpp"
#include "roofline/units.hpp"

namespace ridgebench::advice {
namespace {

using Names = std::vector<std::string>;

/// Layers of a million weights, with a million elements in and out. In f16 a transfer takes 2 ms.
std::shared_ptr<Network> chain_of(std::size_t layers) {
  const Layer gemm = Gemm{.m = 1000, .n = 1000, .k = 1000};
  auto network = std::make_shared<Network>(Network{.name = "chain"});
  for (std::size_t i = 0; i < layers; ++i) {
    network->layers.push_back({.layer = gemm, .text = to_text(gemm), .sent = 1e6});
    if (i > 0) network->layers[i].sources = {i - 1};
    network->memory.resident.push_back({1e6, i});
    network->memory.resident_of.push_back({i});
    network->memory.activations.push_back({2e6, i, i});
  }
  network->layers.front().from_host = network->layers.back().to_host = HostCopy{1e6};
  return network;
}

class Bench {
 public:
  explicit Bench(std::size_t layers) : network(chain_of(layers)) {
    question.networks = {{1, network}};
  }

  /// A time of 0 is a refusal.
  Candidate& add(const std::string& name, Chip chip, const std::vector<double>& milliseconds,
                 Estimate like = {.dtype = DType::f16, .uncertainty = 0.01}) {
    Estimates estimates;
    for (const double time : milliseconds) {
      like.time_s = time > 0 ? std::optional(time / 1e3) : std::nullopt;
      estimates.push_back(std::make_shared<const Estimate>(like));
    }
    results_.push_back(std::make_shared<const Estimates>(estimates));
    return question.candidates.emplace_back(
        Candidate{.device = {.name = name, .description = {}, .chip = chip},
                  .link_bytes_per_s = 1e9,
                  .link_latency_s = 0});
  }

  /// On the device that was added last, `host`'s kernel does the work of `layer`.
  void fuse(std::size_t layer, std::size_t host) {
    Estimates estimates = *results_.back();
    estimates.hosts.resize(estimates.size());
    std::iota(estimates.hosts.begin(), estimates.hosts.end(), 0);
    estimates.hosts[layer] = host;
    estimates[layer] = std::make_shared<const Estimate>(Estimate{.dtype = DType::f16, .time_s = 0});
    results_.back() = std::make_shared<const Estimates>(estimates);
  }

  [[nodiscard]] Advice advice() const { return advise(question, results_); }
  [[nodiscard]] Shortlist ranked() const { return advice().network.shortlist; }
  [[nodiscard]] Placement planned() const { return advice().network.plan.value(); }
  [[nodiscard]] Names places() const {
    Names names;
    for (const LayerAdvice& layer : advice().layers) names.push_back(layer.placed->device);
    return names;
  }

  std::shared_ptr<Network> network;
  Question question;

 private:
  std::vector<std::shared_ptr<const Estimates>> results_;
};

Parameter parameter(const char* key, double value) { return {key, value, Basis::assumed, {}}; }

Record timed(const std::string& layer, DType dtype, double seconds) {
  Record record;
  record.layer = layer;
  record.dtype = dtype;
  record.cache = "cold";
  record.time_s = seconds;
  return record;
}

Candidate stored_gpu(std::vector<Record> records) {
  return {.device = {.name = "cuda@lab", .description = "Tesla V100-SXM2", .chip = Chip::gpu},
          .stored = std::make_shared<const StoredRecords>(std::move(records), "cold")};
}

Estimate drawing(double watts, double idle_w, PowerBasis basis = PowerBasis::metered) {
  return {.dtype = DType::f16,
          .uncertainty = 0.01,
          .power_basis = basis,
          .power_w = watts,
          .idle_w = idle_w};
}

TEST(Placement, EachLayersWinnerLosesToOneDeviceOnceTransfersArePaid) {
  Bench bench(4);
  bench.add("cpu", Chip::cpu, {10, 1, 10, 1.5});
  bench.add("gpu", Chip::gpu, {1, 2, 1, 1});
  Names winners;
  for (const LayerAdvice& each : bench.advice().layers) winners.push_back(*each.device);
  EXPECT_EQ(winners, (Names{"gpu", "cpu", "gpu", "gpu"}));
  // The winners would take 4 ms and four transfers; the GPU takes 5 ms and two.
  EXPECT_EQ(bench.places(), Names(4, "gpu"));
  EXPECT_DOUBLE_EQ(bench.planned().performance.time_s, 9e-3);
  EXPECT_EQ(bench.planned().split, Split::does_not_pay);
}

TEST(Placement, ASplitPaysOnlyBeyondTheErrorsOfTheLayersThatMove) {
  for (const auto& [on_gpu, split] : {std::pair{7.5, Split::within_errors}, {20.0, Split::pays}}) {
    Bench bench(3);
    bench.add("cpu", Chip::cpu, {900, 3, 900});
    bench.add("gpu", Chip::gpu, {100, on_gpu, 100}, {.dtype = DType::f16});
    EXPECT_EQ(bench.places(), (Names{"gpu", "cpu", "gpu"}));
    EXPECT_DOUBLE_EQ(bench.planned().performance.time_s, 211e-3);
    EXPECT_EQ(bench.planned().split, split);
  }
}

TEST(Placement, ALayerIsFreeOnlyBesideTheKernelThatAbsorbsIt) {
  Bench bench(3);
  bench.add("cpu", Chip::cpu, {10, 50, 900});
  bench.add("gpu", Chip::gpu, {30, 1, 1});
  bench.fuse(1, 0);
  // With the first layer on the CPU and the second for nothing on the GPU, it would be 15 ms.
  EXPECT_EQ(bench.places(), Names(3, "gpu"));
  EXPECT_DOUBLE_EQ(bench.planned().performance.time_s, 35e-3);
}

TEST(Layers, AnAbsorbedOneGoesWithItsHostOnlyWhereThatWins) {
  for (const auto& [host_on_gpu, device] : {std::pair{5.0, "gpu"}, {30.0, "cpu"}}) {
    Bench bench(2);
    bench.network->layers[0].name = "product";
    bench.add("cpu", Chip::cpu, {10, 0.001});
    bench.add("gpu", Chip::gpu, {host_on_gpu, 1});
    bench.fuse(1, 0);
    const LayerAdvice found = bench.advice().layers[1];
    EXPECT_EQ(found.device, device);
    EXPECT_EQ(found.fused_into.value_or(""), host_on_gpu < 10 ? "product" : "");
  }
}

TEST(Shortlist, ARateTakesWholeReplicasWhichArePaidForWhileIdle) {
  Bench bench(1);
  Goal& goal = bench.question.goal;
  goal = {.objective = Objective::cost, .rate = 250, .prices = {{"small", 1}, {"large", 4}}};
  bench.add("small", Chip::cpu, {10});
  bench.add("large", Chip::cpu, {1});
  bench.add("unpriced", Chip::cpu, {5});
  const auto entries = bench.ranked().entries;
  EXPECT_EQ(entries[0].device, "small");
  EXPECT_EQ(entries[0].performance->replicas, 3);
  EXPECT_DOUBLE_EQ(*entries[0].performance->cost_per_hour, 3);
  EXPECT_DOUBLE_EQ(*entries[0].break_even_price, 4.0 / 3);
  EXPECT_DOUBLE_EQ(*entries[1].break_even_price, 3);
  EXPECT_DOUBLE_EQ(*entries[2].break_even_price, 1.5);
  goal.rate.reset();
  EXPECT_EQ(bench.ranked().winners, Names{"large"});
}

TEST(Placement, AChangeOfPrecisionIsPaidAndTheNarrowerFormCrosses) {
  Bench bench(2);
  bench.add("cpu", Chip::cpu, {1, 0}, {.dtype = DType::f32}).memory_bytes_per_s = 6e9;
  bench.add("gpu", Chip::gpu, {0, 1}).memory_bytes_per_s = 1e12;
  const Placement found = bench.planned();
  // 6 MB through the host's memory, 2 MB over the link, and 2 MB back.
  EXPECT_DOUBLE_EQ(found.performance.transfer_s, 5e-3);
  EXPECT_EQ(found.split, Split::needed);
}

TEST(Placement, WhatDoesNotFitGoesToTheHostOrOverThePeerLink) {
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

TEST(Placement, TwoKindsOfAcceleratorShareAMachineOnlyIfAsked) {
  Bench bench(2);
  bench.add("gpu", Chip::gpu, {1, 50});
  bench.add("npu", Chip::npu, {60, 1});
  EXPECT_EQ(bench.places(), Names(2, "gpu"));
  bench.question.goal.mixed = true;
  EXPECT_EQ(bench.places(), (Names{"gpu", "npu"}));
  EXPECT_DOUBLE_EQ(bench.planned().performance.transfer_s, 8e-3);
}

TEST(Placement, AWaitingDeviceDrawsItsIdleWatts) {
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
  EXPECT_EQ(bench.advice().layers[0].ties, 2);
}

TEST(Shortlist, AWideMarginLiftsNoDeviceOverABetterEstimate) {
  Bench bench(1);
  bench.add("vague", Chip::cpu, {1.2}, {});
  bench.add("best", Chip::cpu, {1});
  bench.add("second", Chip::cpu, {1.1});
  EXPECT_EQ(bench.ranked().winners, Names{"best"});
  EXPECT_EQ(bench.advice().layers[0].ties, 0);
}

TEST(Placement, ASplitInsideTheErrorsIsAdvisedIfItSavesMuch) {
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
  bench.network->complete = false;
  EXPECT_TRUE(bench.ranked().winners.empty());
  EXPECT_FALSE(bench.advice().network.plan);
  EXPECT_TRUE(bench.advice().conclusion.succeeded);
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
  Graph graph;
  const TensorView a = graph.whole(graph.add("a", wide, {}));
  const TensorView b = graph.whole(graph.add("b", Eltwise{.size = 8}, {a}));
  const TensorView cache = graph.whole(graph.add({"past", TensorRole::kv_cache, {{2, 50, 8}}}));
  graph.add("d", wide, {a, graph.whole(graph.add("c", Attention{.kv = 50, .dim = 8}, {b, cache}))});
  const Network network = network_of(compile(graph, {}));
  EXPECT_EQ(network.layers[0].sent, 100);
  const MemoryUse bytes = memory_use(network.memory, std::vector<Precision>(4, {DType::int8}));
  EXPECT_EQ(bytes.live[2], 100 + 8 + 8);
  EXPECT_EQ(bytes.resident, std::vector<double>{2 * 50 * 8});
}

TEST(Conclusion, NamesTheTiesTheBestOfTheRestAndEveryRealDevice) {
  Bench bench(1);
  bench.question.goal.max_latency_s = 9e-3;
  for (const auto& [name, milliseconds] :
       {std::pair{"best", 1.0}, {"tie", 1.01}, {"next", 2.0}, {"far", 4.0}})
    bench.add(name, Chip::cpu, {milliseconds}).device.provenance = Provenance::modelled;
  bench.add("mine", Chip::cpu, {8});
  const Conclusion found = bench.advice().conclusion;
  EXPECT_EQ(found.ties, Names{"tie"});
  ASSERT_EQ(found.rivals.size(), 2);
  EXPECT_EQ(found.rivals[0].role, RivalRole::best_of_rest);
  EXPECT_DOUBLE_EQ(found.rivals[0].ratio, 2);
  EXPECT_EQ(found.rivals[1].device, "mine");
  EXPECT_FALSE(found.near_latency_limit);

  bench.question.goal.max_latency_s = 1.005e-3;
  EXPECT_TRUE(bench.advice().conclusion.near_latency_limit);
  bench.question.goal.max_latency_s = 0.5e-3;
  EXPECT_EQ(bench.advice().conclusion.kind, AnswerKind::misses_limits);
  EXPECT_FALSE(bench.advice().conclusion.succeeded);
}

TEST(Conclusion, ALayerThatFailsItsCheckFailsTheCommand) {
  Bench bench(1);
  bench.add("right", Chip::cpu, {1});
  bench.add("wrong", Chip::cpu, {0}, {.failed = true});
  EXPECT_EQ(bench.advice().conclusion.kind, AnswerKind::recommended);
  EXPECT_EQ(bench.advice().network.failures.size(), 1);
  EXPECT_FALSE(bench.advice().conclusion.succeeded);
}

TEST(Trials, RealHardwareRunsOneBatchAndInt8OnlyThoseThatAreRanked) {
  Bench bench(1);
  Question& question = bench.question;
  question.goal.precision = 16;
  question.free_batch = true;
  question.networks.push_back({8, bench.network});
  bench.add("real", Chip::cpu, {1});
  bench.add("model", Chip::gpu, {1}).has_int8 = true;
  question.candidates[1].device.provenance = Provenance::modelled;
  question.candidates.push_back(stored_gpu({}));
  std::vector<Trial> expected{{0, 1, false}, {1, 1, false}, {1, 8, false}, {1, 1, true}};
  EXPECT_EQ(trials_needed(question), expected);
  question.goal.objective = Objective::throughput;
  expected.push_back({1, 8, true});
  EXPECT_EQ(trials_needed(question), expected);
  question.goal.precision = 8;
  expected.resize(3);
  EXPECT_EQ(trials_needed(question), expected);
}

TEST(Batches, AreDoublingsOfTheStepAndFewerForALargeNetwork) {
  using Counts = std::vector<Count>;
  EXPECT_EQ(other_batches({}, 96, 6).batches, (Counts{6, 12, 24, 48, 192, 384}));
  EXPECT_EQ(other_batches({.distinct_layers = 1000}, 1, 1).batches, (Counts{16, 256}));
  const BatchChoice none = other_batches({.distinct_layers = 12345}, 1, 1);
  EXPECT_EQ(none.batches, Counts{});
  EXPECT_TRUE(none.notes.at(0).starts_with("It has 12,345 distinct layers, so no other"));
}

TEST(StoredRecords, CountInTheFastestDTypeThatIsWideEnoughAndAddUpAsATotalDoes) {
  Bench bench(2);
  bench.network->layers[1].count = 3;
  const std::string layer = bench.network->layers[0].text;
  Record first = timed(layer, DType::f16, 2e-3);
  Record second = first;
  second.index = 1;
  second.count = 3;
  bench.question.candidates = {
      stored_gpu({timed(layer, DType::f32, 4e-3), timed(layer, DType::int8, 1e-3), first})};
  bench.question.goal.precision = 16;
  const NetworkAdvice advice = bench.advice().network;
  const Performance& run = advice.best->performance;
  EXPECT_EQ(advice.best->parts[0].dtype, DType::f16);
  const std::vector<const Record*> records{&first, &second};
  EXPECT_DOUBLE_EQ(run.time_s - run.transfer_s, *add_up(records, 2, HostLayers::priced).time_s);
  EXPECT_EQ(advice.quantised->best->parts[0].dtype, DType::int8);

  bench.question.goal.precision = 64;
  EXPECT_EQ(bench.ranked().entries[0].unranked, "stored in int8, f16, f32, not 64 bits or more");
}

TEST(DefaultDevices, AMeasuredGpuReplacesItsModelOnlyIfItRanEveryLayer) {
  const std::vector<std::shared_ptr<const Network>> networks{chain_of(1)};
  const std::vector<Device> built_in{
      {.name = "cpu", .description = {}},
      {.name = "v100", .description = {}, .provenance = Provenance::modelled}};
  const auto names_with = [&](const std::string& layer) {
    const std::vector stored{stored_gpu({timed(layer, DType::f16, 1)})};
    return default_devices(built_in, stored, networks, false).names;
  };
  EXPECT_EQ(names_with(networks[0]->layers[0].text), Names{"cuda@lab"});
  EXPECT_EQ(names_with("gemm:m=1,n=1,k=1"), (Names{"v100", "cuda@lab"}));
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
              {.name = "tpu", .description = {}, .matrix_unit = MatrixUnit{256, 256, "array"}}),
      "memory-bound: 2 ops/byte against a ridge of 2706; fills 12% of the 256x256 array; "
      "waiting for weights is 63% of the time");
}

TEST(Padding, OnlyASizeJustOverAMultipleIsWorthTrimming) {
  const auto found = tile_quantisation(Gemm{.m = 3, .n = 257, .k = 500}, 256);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(to_text(found[0].layer), "gemm:m=3,n=256,k=500");
  EXPECT_EQ(found[0].padded, 512);
}

}  // namespace
}  // namespace ridgebench::advice
