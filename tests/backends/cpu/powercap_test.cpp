#include "backends/cpu/powercap.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <thread>

#include "backends/registry.hpp"
#include "benches/runner.hpp"
#include "tests/single_layer.hpp"

namespace ridgebench::cpu {
namespace {

namespace fs = std::filesystem;

/// A tree as /sys/class/powercap has it: sub-zones inside their package, and linked beside it.
class Rapl : public ::testing::Test {
 protected:
  static constexpr Count kRange = 100'000'000;  // 100 J.

  void TearDown() override {
    unsetenv("RIDGEBENCH_POWERCAP");
    fs::remove_all(root_);
  }

  void add(const std::string& id, const char* name) const {
    const auto parent = id.substr(0, id.rfind(':'));
    if (parent.find(':') == std::string::npos) {
      fs::create_directories(root_ / id);
    } else {
      fs::create_directories(root_ / parent / id);
      fs::create_directory_symlink(root_ / parent / id, root_ / id);
    }
    write(id, "name", name);
    write(id, "max_energy_range_uj", kRange);
    write(id, "energy_uj", 0);
  }

  template <class Value>
  void write(const std::string& id, const char* file, const Value& value) const {
    std::ofstream(root_ / id / "draft") << value << '\n';
    fs::rename(root_ / id / "draft", root_ / id / file);
  }

  void set_joules(const std::string& id, Count joules) const {
    write(id, "energy_uj", joules * 1'000'000 % kRange);
  }

  fs::path root_ = fs::path(::testing::TempDir()) / concat("ridgebench-powercap", getpid());
};

bool says(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

TEST_F(Rapl, SumsEveryPackageAndItsDramOnce) {
  // Each draws its own power of two, so that the sum tells which were counted.
  const std::vector<std::pair<std::string, const char*>> zones{
      {"intel-rapl:0", "package-0"},     {"intel-rapl:0:0", "core"}, {"intel-rapl:0:1", "uncore"},
      {"intel-rapl:0:2", "dram"},        {"intel-rapl:1", "psys"},   {"intel-rapl:2", "package-1"},
      {"intel-rapl-mmio:0", "package-0"}};
  for (const auto& [id, name] : zones) add(id, name);
  Powercap meter(root_);
  for (std::size_t i = 0; i < zones.size(); ++i) set_joules(zones[i].first, Count{1} << i);
  EXPECT_EQ(meter.joules(), 1 + 8 + 32);
  EXPECT_EQ(meter.scope(), PowerScope::chip);
  EXPECT_TRUE(says(meter.summary(), "package-0 + dram + package-1")) << meter.summary();
}

TEST_F(Rapl, PsysStandsAloneAndCoversTheHost) {
  add("intel-rapl:0", "psys");
  Powercap meter(root_);
  set_joules("intel-rapl:0", 9);
  EXPECT_EQ(meter.joules(), 9);
  EXPECT_EQ(meter.scope(), PowerScope::host);
}

TEST_F(Rapl, KeepsEveryWrapOfEverySocket) {
  const std::array<std::string, 2> ids{"intel-rapl:0", "intel-rapl:1"};
  add(ids[0], "package-0");
  add(ids[1], "package-1");
  Powercap meter(root_);
  std::mt19937 random(3);
  std::array<Count, 2> used{};
  for (int reading = 0; reading < 50; ++reading) {
    for (const int socket : {0, 1}) set_joules(ids[socket], used[socket] += random() % 100);
    ASSERT_EQ(meter.joules(), used[0] + used[1]);
  }
}

TEST_F(Rapl, AWrapAtAnUnknownRangeRestartsTheSum) {
  add("intel-rapl:0", "package-0");
  fs::remove(root_ / "intel-rapl:0/max_energy_range_uj");
  Powercap meter(root_);
  for (const auto& [counter, sum] : {std::pair{90, 90}, {5, 0}, {12, 7}}) {
    set_joules("intel-rapl:0", counter);
    EXPECT_EQ(meter.joules(), sum);
  }
}

TEST_F(Rapl, OneBadCounterLeavesNoMeterButTheRatedWatts) {
  EXPECT_TRUE(says(Powercap(root_).summary(), "no RAPL zone"));
  for (const std::string id : {"intel-rapl:0", "intel-rapl:1"}) {
    add(id, concat("package-", id.back()).c_str());
    write(id, "constraint_0_name", "long_term");
    write(id, "constraint_0_max_power_uw", 145'000'000);
  }
  Powercap earlier(root_);
  write("intel-rapl:1", "energy_uj", "");
  Powercap meter(root_);
  EXPECT_FALSE(meter.joules() || earlier.joules());
  EXPECT_TRUE(says(meter.summary(), "intel-rapl:1/energy_uj gives no number"));
  EXPECT_EQ(meter.tdp_w(), 290);
}

TEST_F(Rapl, WithoutPermissionItNamesTheRemedy) {
  add("intel-rapl:0", "package-0");
  const fs::path counter = root_ / "intel-rapl:0/energy_uj";
  fs::permissions(counter, fs::perms::none);
  // Root may read any file, so it opens the meter as the user `nobody`.
  const bool dropped = geteuid() == 0 && seteuid(65534) == 0;
  const bool denied = !std::ifstream(counter) && std::ifstream(root_ / "intel-rapl:0/name");
  Powercap meter(root_);
  ASSERT_TRUE(!dropped || seteuid(0) == 0);
  if (!denied) GTEST_SKIP() << "file permissions do not bind this user";
  EXPECT_FALSE(meter.joules());
  EXPECT_TRUE(says(meter.summary(), "no permission") && says(meter.summary(), "root"));
}

/// The real CPU with roofs that need no measuring.
struct Unprobed final : Backend {
  explicit Unprobed(std::shared_ptr<Backend> real)
      : Backend(real->device()), cpu(std::move(real)) {}
  std::vector<std::string> implementations(const Layer& layer) const override {
    return cpu->implementations(layer);
  }
  Answer prepare(const Request& request) const override { return cpu->prepare(request); }
  std::optional<Roofs> roofs() const override { return Roofs{{}, {{"dram", {1}}}, {}}; }
  std::map<std::string, std::string> context() const override { return cpu->context(); }
  std::shared_ptr<Backend> cpu;
};

TEST_F(Rapl, ARecordIsMeteredOrSaysWhyNot) {
  setenv("RIDGEBENCH_POWERCAP", root_.c_str(), 1);
  const auto run = [](RunOptions options) {
    options.threads = 1;
    options.budget = {0.005};
    return Runner(std::make_shared<Unprobed>(open_device("cpu")), options)
        .run(single_layer(parse_layer("stencil:shape=star,radius=1,size=9x9x9")), 0)
        .at(0);
  };
  const Record blind = run({});
  EXPECT_FALSE(blind.energy_j);
  EXPECT_TRUE(says(blind.notes.back(), "no RAPL zone") && says(blind.notes.back(), "--tdp"));

  add("intel-rapl:0", "package-0");
  const std::jthread processor([&](const std::stop_token& stop) {  // 200 W: a wrap every 0.5 s.
    const auto start = std::chrono::steady_clock::now();
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      const auto elapsed = std::chrono::steady_clock::now() - start;
      write("intel-rapl:0", "energy_uj", 200 * (elapsed / std::chrono::microseconds(1)) % kRange);
    }
  });
  const Record metered = run({.tdp_w = 65, .energy_window = {0.7}});
  EXPECT_EQ(metered.power_basis, PowerBasis::metered);
  EXPECT_NEAR(metered.power_w.value_or(0), 200, 80);
  EXPECT_NEAR(metered.idle_w.value_or(0), 200, 80);
  const double charged = std::max(*metered.time_s, metered.details.at("sustained_time_s"));
  EXPECT_DOUBLE_EQ(metered.details.at("joules_above_idle"),
                   (*metered.power_w - *metered.idle_w) * charged);
  EXPECT_EQ(metered.tdp_w, 65);
}

}  // namespace
}  // namespace ridgebench::cpu
