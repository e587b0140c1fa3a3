#include "benches/runner.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <numeric>

#include "backends/memory_limits.hpp"
#include "backends/registry.hpp"
#include "benches/timing.hpp"
#include "benches/verify.hpp"
#include "tests/single_layer.hpp"

namespace ridgebench {
namespace {

std::vector<double> spoilt(std::vector<double> values) {
  values.back() += 0.25;
  return values;
}

/// A real back end, with one output made wrong.
class Sabotaged final : public Backend {
 public:
  explicit Sabotaged(std::shared_ptr<Backend> inner)
      : Backend(inner->device()), inner_(std::move(inner)) {}

  std::vector<std::string> implementations(const Layer& layer) const override {
    return inner_->implementations(layer);
  }
  std::optional<Roofs> roofs() const override { return Roofs{{}, {{"dram", {1}}}, {}}; }

  Answer prepare(const Request& request) const override {
    Answer answer = inner_->prepare(request);
    if (auto* prediction = std::get_if<Prediction>(&answer)) {
      prediction->compute = [compute = prediction->compute](std::span<const Count> indices) {
        return spoilt(compute(indices));
      };
      return answer;
    }
    return std::make_unique<Wrong>(std::get<std::unique_ptr<Launcher>>(std::move(answer)));
  }

 private:
  struct Wrong final : Launcher {
    explicit Wrong(std::unique_ptr<Launcher> right) : right(std::move(right)) {}
    Seconds run(Count launches) override { return right->run(launches); }
    void evict_weights() override { right->evict_weights(); }
    std::vector<double> read(std::span<const Count> indices) override {
      return spoilt(right->read(indices));
    }
    Account account() const override { return right->account(); }
    std::unique_ptr<Launcher> right;
  };
  std::shared_ptr<Backend> inner_;
};

TEST(Checks, OneWrongOutputFailsVerifyAndLosesTheTime) {
  const Layer layer = parse_layer("stencil:shape=star,radius=1,size=9x9x9");
  for (const char* name : {"cpu", "tpu-v1", "ascend-910"}) {
    const std::shared_ptr<Backend> honest = open_device(name);
    const DType dtype = honest->device().grid_dtype;
    EXPECT_EQ(verify(*honest, layer, dtype).at(0).status, Status::ok);
    const auto broken = std::make_shared<Sabotaged>(honest);
    EXPECT_EQ(verify(*broken, layer, dtype).at(0).status, Status::failed) << name;
    const Record record = Runner(broken, {.check = true}).run(single_layer(layer), 0).at(0);
    EXPECT_EQ(record.status, Status::failed) << name;
    EXPECT_FALSE(record.time_s || record.checked);
  }
}

TEST(Timing, TheIntervalIsTheMediansAndIgnoresAnOutlier) {
  std::vector<double> samples(21);
  std::iota(samples.begin(), samples.end(), 90);
  samples.back() = 1e6;
  const Timing timing = summarise(samples);
  EXPECT_DOUBLE_EQ(timing.median.value, 100);
  EXPECT_DOUBLE_EQ(timing.uncertainty, 0.05);  // Tables give the 6th and 16th of 21.
  EXPECT_DOUBLE_EQ(summarise({9, 9, 10, 10, 11, 11}).uncertainty, 0.1);
  EXPECT_NEAR(summarise({9, 11}).uncertainty, 1.2706, 1e-4);  // The variance divides by n - 1.
}

/// A launcher on a clock of its own: 3 ms from DRAM, 1 ms from cache.
struct Simulated final : Launcher {
  Seconds run(Count launches) override {
    return {1e-3 * real(launches) + (std::exchange(evicted, false) ? 2e-3 : 0)};
  }
  void evict_weights() override { evicted = true; }
  std::vector<double> read(std::span<const Count> /*indices*/) override { return {}; }
  Account account() const override { return {}; }
  bool evicted = false;
};

TEST(Timing, UsesTheDevicesClockAndEvictsOnlyWhenCold) {
  Simulated launcher;
  EXPECT_NEAR(time_launcher(launcher, parse_cache("cold"), {1e-3}).median.value, 3e-3, 1e-9);
  EXPECT_NEAR(time_launcher(launcher, parse_cache("warm"), {1e-3}).median.value, 1e-3, 1e-9);
  EXPECT_NEAR(time_launcher(launcher, parse_cache("6"), {1e-3}).median.value, 1e-3, 1e-9);
}

TEST(Timing, WaitsForCalmAsLongAsItCanAfford) {
  // The nth timing takes n microseconds; the last reading repeats for ever.
  const auto timed = [](std::vector<double> readings) {
    std::size_t next = 0;
    double seconds = 0;
    return RetryBudget({0.01}).time_when_calm(
        [&] { return readings[std::min(next++, readings.size() - 1)]; },
        [&] { return Timing{{seconds += 1e-6}, 0, {}}; });
  };
  EXPECT_DOUBLE_EQ(timed({0.5, 0.6, 0.9, 0.95}).timing.median.value, 1e-6);
  EXPECT_DOUBLE_EQ(timed({0.9, 0.5, 0.5, 0.9}).timing.median.value, 2e-6);
  const ProbedTiming never_calm = timed({0.9, 0.7, 0.4});
  EXPECT_DOUBLE_EQ(never_calm.timing.median.value, 1e-6);
  EXPECT_DOUBLE_EQ(never_calm.share, 0.7);
}

TEST(Memory, AContainersLimitCounts) {
  const auto root =
      std::filesystem::path(::testing::TempDir()) / concat("ridgebench-root", getpid());
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 4000 kB\n");
  write("proc/self/cgroup", "0::/jobs/mine\n");
  write("sys/fs/cgroup/jobs/mine/memory.max", "max\n");
  EXPECT_DOUBLE_EQ(available_memory(root), 4'096'000);
  write("sys/fs/cgroup/jobs/memory.max", "1000000\n");
  write("sys/fs/cgroup/jobs/memory.stat", "anon 300000\nfile 600000\n");
  EXPECT_DOUBLE_EQ(available_memory(root), 700'000);
  // Version 1, beside another controller's group that has a lower limit.
  write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
  write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "500000\n");
  write("sys/fs/cgroup/memory/slurm/job/memory.stat", "rss 5\ntotal_rss 100000\n");
  EXPECT_DOUBLE_EQ(available_memory(root), 400'000);
  write("sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "300000\n");
  EXPECT_DOUBLE_EQ(available_memory(root), 300'000);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace ridgebench
