#include "benches/measurement.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numbers>
#include <random>

#include "benches/affordable.hpp"
#include "benches/contention.hpp"
#include "benches/runner.hpp"
#include "benches/statistics.hpp"
#include "models/interruption.hpp"
#include "tests/benches/scripted.hpp"
#include "tests/own_cache.hpp"
#include "tests/single_layer.hpp"

namespace ridgebench {
namespace {

class Rounds : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const Count n : {1, 2, 3}) workload.nodes.push_back({"fc", Gemm{1, n, 1}});
    for (const PlanNode& node : workload.nodes) all.push_back({&node, DType::f32});
  }
  [[nodiscard]] Runner runner() const { return {device, {.budget = {0.1}}}; }

  OwnCache cache;
  std::shared_ptr<Scripted> device = std::make_shared<Scripted>();
  Workload workload;
  std::vector<KernelRun> all;
};

TEST_F(Rounds, LayersTakeTurnsWithOneInMemoryAndStopOnceSteady) {
  std::vector<std::size_t> finished;
  runner().run(all, [&](std::size_t index, const std::vector<Record>& records) {
    EXPECT_NEAR(records.at(0).time_s.value_or(0), 1e-5, 1e-12);
    finished.push_back(index);
  });
  EXPECT_EQ(device->prepared, (std::vector<Count>{1, 2, 3, 1, 2, 3, 1, 2, 3}));
  EXPECT_EQ(finished, (std::vector<std::size_t>{0, 1, 2}));
}

TEST_F(Rounds, LaunchersThatDisagreeSpendTheBudgetAndWidenTheInterval) {
  device->time_of = [](std::size_t n) { return 1e-5 * (0.7 + 0.1 * static_cast<double>(n)); };
  const Record record = runner().run(workload, 0).at(0);
  EXPECT_EQ(record.details.at("rounds"), 5);
  EXPECT_NEAR(record.time_s.value_or(0), 1e-5, 1e-12);
  EXPECT_GE(record.uncertainty.value_or(0), 0.15);  // Each launcher alone has no spread at all.
}

TEST_F(Rounds, AnInterruptionIsNoFailedRecordAndKeepsTheFinished) {
  std::vector<std::size_t> finished;
  const Runner measuring = runner();
  const Interruptible scope([&] { return finished.size() == 1 && device->alive == 1; });
  EXPECT_THROW(
      measuring.run(all, [&](std::size_t index, const auto&) { finished.push_back(index); }),
      Interrupted);
  EXPECT_EQ(finished, std::vector<std::size_t>{0});
  EXPECT_EQ(device->alive, 0);
}

TEST_F(Rounds, AnInterruptionMayComeInAnyRepetition) {
  const auto answer = device->prepare({.kernel = {workload.nodes[0].layer, {DType::f32}}});
  Launcher& launcher = *std::get<std::unique_ptr<Launcher>>(answer);
  // With no budget there is one launch to warm up, and then one for each of three repetitions.
  for (int launches = 0; launches < 4; ++launches) {
    const Interruptible scope([left = launches]() mutable { return left-- == 0; });
    EXPECT_THROW((void)time_launcher(launcher, parse_cache("cold"), {0}), Interrupted);
  }
}

TEST_F(Rounds, TapsOnPaddingDoNotCountAgainstTheRoof) {
  const Workload layer = single_layer(parse_layer("gemm:m=10,n=10,k=10"));  // 2 us at the peak.
  device->time_of = [](std::size_t /*launcher*/) { return 1.6e-6; };
  EXPECT_TRUE(runner().run(layer, 0).at(0).above_roof);
  device->details["skipped_ops_share"] = 0.4;
  const Record record = runner().run(layer, 0).at(0);
  EXPECT_FALSE(record.above_roof);
  EXPECT_NEAR(record.roof_fraction.value_or(0), 0.75, 1e-6);
}

TEST_F(Rounds, ADeviceThatIsAlwaysThrottledGivesATimeAndSaysSo) {
  device->clock_share = 0.5;
  device->time_of = [](std::size_t /*launcher*/) { return 0.01; };  // One round.
  const Record record = Runner(device, {.budget = {1e-3}}).run(workload, 0).at(0);
  EXPECT_NEAR(record.time_s.value_or(0), 0.01, 1e-12);
  EXPECT_TRUE(says(record.notes, "50% of the rated clock"));
}

TEST_F(Rounds, AClockThatGivesNoTimeFailsTheRecord) {
  for (const double time : {0.0, std::nan("")}) {
    device->time_of = [time](std::size_t /*launcher*/) { return time; };
    const Record record = Runner(device, {.budget = {1e-3}}).run(workload, 0).at(0);
    EXPECT_EQ(record.status, Status::failed);
    EXPECT_FALSE(record.time_s);
  }
}

TEST_F(Rounds, ALayerThatWouldTakeHoursIsRefusedBeforeItIsPrepared) {
  for (const auto& [layer, reason] :
       {std::pair{"gemm:m=10000,n=10000,k=18000", "at least 60 min, and the limit is 1 min"},
        {"rnn:input=1,hidden=1,steps=100000000000000", "memory"},
        {"elastic:size=8x8x8,steps=1000000000", "one launch"}}) {
    const Record record = runner().run(single_layer(parse_layer(layer)), 0).at(0);
    EXPECT_EQ(record.status, Status::unsupported);
    EXPECT_TRUE(says({record.reason.value_or("")}, reason)) << record.reason.value_or("");
  }
  EXPECT_TRUE(device->prepared.empty());
}

TEST(Affordable, TheLimitsSpareRealLayersAndGrowWithTheBudget) {
  struct Willing final : Backend {
    Willing() : Backend({.name = "willing", .description = {}}) {}
    [[nodiscard]] std::vector<std::string> implementations(const Layer& /*layer*/) const override {
      return {"any"};
    }
    [[nodiscard]] Answer prepare(const Request& /*request*/) const override { return Prediction{}; }
  };
  const Willing device;
  const auto refusal = [&](const char* layer, double budget = 0.1) {
    const Roofs two_cores{{{DType::f32, {2e11}}}, {}, {2e-6}};
    const Answer answer =
        affordable_answer(device, {{parse_layer(layer), {DType::f32}}}, two_cores, {budget});
    const auto* refused = std::get_if<Refusal>(&answer);
    return refused != nullptr ? refused->reason : "";
  };
  for (const char* layer :
       {"gemm:m=16384,n=16384,k=16384", "gru:batch=32,input=2816,hidden=2816,steps=1500",
        "stencil:shape=star,radius=1,size=512x512x512,steps=16",
        "elastic:size=100x100x100,steps=500"}) {
    EXPECT_EQ(refusal(layer), "") << layer;
  }
  constexpr auto kLong = "stencil:shape=star,radius=1,size=100x100x100,steps=100000";
  EXPECT_TRUE(says({refusal(kLong)}, "the float64 check would take"));
  EXPECT_EQ(refusal(kLong, 3600), "");
  EXPECT_TRUE(refuse_to_emulate_values(Problem(parse_layer(kLong), DType::f16), {0.1}));
  EXPECT_FALSE(refuse_to_emulate_values(Problem(Gemm{4096, 4096, 4096}, DType::f16), {0.1}));
}

// A machine whose speed wanders between runs by 3%, as its noise probe shows, with 1% between
// rounds.
TEST(Intervals, CoverOtherRunsWithoutBeingWide) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-*)
  std::normal_distribution<double> normal;
  std::vector<double> readings(12, 1);
  std::vector<double> times;
  std::vector<double> halves;
  int covered = 0;
  int covered_without_drift = 0;
  for (int run = 0; run < 1000; ++run) {
    const double machine = std::exp(0.03 * normal(random));
    std::vector<double> rounds(5);
    for (double& round : rounds) round = machine * std::exp(0.01 * normal(random));
    times.push_back(median_of(rounds));
    halves.push_back(half_interval_between_runs(rounds, drift_of(readings, machine)));
    readings[run % 12] = machine;
    const double error = std::fabs(times.back() - 1) / times.back();
    covered += error <= halves.back() ? 1 : 0;
    covered_without_drift += error <= half_interval_between_runs(rounds, {}) ? 1 : 0;
  }
  EXPECT_GE(covered, 950);
  EXPECT_LE(covered_without_drift, 600);
  EXPECT_LE(median_of(halves), 3 * standard_deviation(times));
}

TEST(Intervals, TheLogKeepsRecentReadings) {
  namespace fs = std::filesystem;
  const OwnCache cache;
  const CacheEntry log("drift", "key");
  const auto add = [&](double reading) {
    log_reading(log, reading);
    fs::last_write_time(log.path(), fs::last_write_time(log.path()) - std::chrono::hours(1));
  };
  add(1);
  EXPECT_DOUBLE_EQ(logged_drift(log, 1).spread, 0.04);
  for (int i = 0; i < 11; ++i) add(i < 2 ? 1 : 2);
  EXPECT_NEAR(logged_drift(log, 2).spread, std::numbers::ln2 / 1.349, 1e-9);
  add(2);  // Two odd readings of twelve are left, and lie outside the quartiles.
  EXPECT_NEAR(logged_drift(log, 4).spread, 0, 1e-9);
  EXPECT_NEAR(logged_drift(log, 4).offset, std::numbers::ln2, 1e-9);
}

TEST(Contention, AThreadThatWaitedForACpuDisturbsTheTiming) {
  namespace fs = std::filesystem;
  const fs::path tasks = concat(::testing::TempDir(), "ridgebench-tasks", getpid());
  fs::create_directories(tasks / "7");
  std::ofstream(tasks / "7/schedstat") << "10 5000000000000 3\n";
  const Contention contention(tasks);
  std::ofstream(tasks / "7/schedstat") << "9000000000000 5000000000000 4\n";
  EXPECT_EQ(contention.served_share(), 1);
  std::ofstream(tasks / "7/schedstat") << "9000000000000 9000000000000 5\n";
  EXPECT_LT(contention.served_share(), kCalmShare);
  fs::remove_all(tasks);
  EXPECT_EQ(contention.served_share(), 1);

  int timings = 0;
  const auto time = [&] { return Timing{{1e-6}, 0, {}, {}, ++timings < 3 ? 0.5 : 1}; };
  EXPECT_EQ(RetryBudget({0.01}).time_when_calm([] { return 1; }, time).calm(), 1);
  EXPECT_EQ(timings, 3);
}

}  // namespace
}  // namespace ridgebench
