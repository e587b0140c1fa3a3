#include <chrono>

#include "benches/runner.hpp"
#include "tests/benches/scripted.hpp"
#include "tests/own_cache.hpp"

namespace ridgebench {
namespace {

class Metering : public ::testing::Test {
 protected:
  /// Of a counter that moves every 10 ms, at 200 W.
  [[nodiscard]] double joules_so_far() const {
    return 2 * real((std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(10));
  }

  [[nodiscard]] Record metered() const {
    return Runner(device, {.tdp_w = 300, .budget = {1e-3}, .energy_window = {1e-3}})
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
