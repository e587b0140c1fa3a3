#include <chrono>

#include "benches/runner.hpp"
#include "roofline/advice/estimate.hpp"
#include "roofline/totals.hpp"
#include "tests/benches/scripted.hpp"
#include "tests/own_cache.hpp"
#include "tests/single_layer.hpp"

namespace ridgebench {
namespace {

class Metering : public ::testing::Test {
 protected:
  /// Reads a counter that moves every 10 ms, at 200 W.
  [[nodiscard]] double joules_so_far() const {
    return 2 * real((std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(10));
  }

  [[nodiscard]] Record metered(Cache mode = {}) const {
    return Runner(device, {.cache = mode, .tdp_w = 300, .budget = {1e-3}, .energy_window = {1e-3}})
        .run(single_layer(Gemm{}), 0)
        .at(0);
  }

  OwnCache cache;
  std::shared_ptr<Scripted> device = std::make_shared<Scripted>();
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

TEST_F(Metering, AWindowShorterThanAnUpdateGrowsToTenOfThem) {
  device->joules = [&] { return joules_so_far(); };
  const Record record = metered();
  EXPECT_EQ(record.power_basis, PowerBasis::metered);
  EXPECT_GE(record.details.at("energy_updates"), 10);
  EXPECT_NEAR(record.power_w.value_or(0), 200, 40);
}

TEST_F(Metering, AChipThatSlowsDownAtItsPowerCapPaysForItsSustainedTime) {
  device->joules = [&] { return joules_so_far(); };
  device->sustained_slowdown = 1.5;
  for (const Cache mode : {Cache{0}, Cache{1}}) {
    const Record record = metered(mode);
    EXPECT_NEAR(*record.time_s, 1e-5, 1e-12);
    EXPECT_NEAR(*record.power_w, 200, 40) << "still the meter's";
    EXPECT_NEAR(*record.energy_j, *record.power_w * 1.5e-5, 1e-9);
    EXPECT_NEAR(*record.ops_per_joule * *record.energy_j, real(record.ops), 1e-9);
    EXPECT_NEAR(record.details.at("joules_above_idle"), (*record.power_w - *record.idle_w) * 1.5e-5,
                1e-9);
    EXPECT_NEAR(record.details.at("sustained_time_s"), 1.5e-5, 1e-12);
    EXPECT_TRUE(says(record.notes, "50% longer"));
    const Total total = add_up(std::array{&record}, 1, HostLayers::left_out);
    EXPECT_NEAR(*total.energy_j, *record.energy_j, 1e-9);
    const auto estimates = advice::estimates_of({&record, 1}, std::array{Precision{DType::f32}},
                                                total, device->device());
    EXPECT_NEAR(estimates.front()->power_w * 1e-5, *record.energy_j, 1e-9);
  }
}

TEST_F(Metering, AColdLayerGainsNothingFromTheCachedWeightsOfTheSustainedRun) {
  device->joules = [&] { return joules_so_far(); };
  device->sustained_slowdown = 0.5;
  const Record cold = metered({0});
  EXPECT_NEAR(*cold.energy_j / *cold.power_w, 1e-5, 1e-12);
  const Record warm = metered({1});
  EXPECT_NEAR(*warm.energy_j / *warm.power_w, 0.5e-5, 1e-12);
}

TEST_F(Metering, NoIntervalSpansAResetOfTheCounter) {
  int readings = 0;  // Idle power is metered first, so its window has the reset.
  device->joules = [&] { return joules_so_far() + (++readings < 6 ? 4000 : 0); };
  EXPECT_NEAR(metered().idle_w.value_or(0), 200, 60);
}

TEST_F(Metering, ACounterThatStandsStillLeavesTheTdpLabelledAsSuch) {
  device->joules = [] { return 5.0; };
  const Record record = metered();
  EXPECT_EQ(record.power_basis, PowerBasis::tdp);
  EXPECT_TRUE(says(record.notes, "not metered: the energy counter does not advance"));
}

TEST_F(Metering, ACounterAndASensorThatDisagreeAreBothReported) {
  device->joules = [&] { return joules_so_far(); };
  device->watts = 350;
  const Record record = metered();
  EXPECT_NEAR(record.power_w.value_or(0), 200, 40);
  EXPECT_EQ(record.details.at("sampled_power_w"), 350);
  EXPECT_TRUE(says(record.notes, "updates of the counter") && says(record.notes, "sensor 350 W"));
  device->watts = 200;
  EXPECT_FALSE(says(metered().notes, "sensor"));
}

}  // namespace
}  // namespace ridgebench
