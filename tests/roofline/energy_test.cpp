#include "roofline/energy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "roofline/host.hpp"

namespace ridgebench {
namespace {

const Roofs kRatedRoofs{
    {{DType::f16, {200e12}}, {DType::int8, {400e12}}}, {{"dram", {1e12}}, {"host", {1e10}}}, {}};

/// A second at half of the peak: 36 W of MACs at 7 nm, and 4 W of DRAM.
const Load kBusy{{.macs = 50e12, .dram_bytes = 1e11}, DType::f16, {1}};

Device device_of(const std::map<std::string, double>& parameters, Chip chip = Chip::gpu) {
  Device device{.name = "chip", .description = {}, .chip = chip};
  for (const auto& [key, value] : parameters)
    device.parameters.push_back({key, value, Basis::user, {}});
  return device;
}

EnergyModel model_of(std::map<std::string, double> parameters, Chip chip = Chip::gpu) {
  parameters.insert({{"process_nm", 7}, {"dram_pj_per_byte", 40}});
  return {device_of(parameters, chip), kRatedRoofs, kBusy};
}

TEST(Energy, PricesEachPartAtThePublishedConstants) {
  const Load load{{.macs = 1e12,
                   .vector_ops = 2e12,
                   .buffer_bytes = 8e12,
                   .cache_bytes = 8e11,
                   .dram_bytes = 2.5e11},
                  DType::int8,
                  {1}};
  const Joules joules = model_of({{"idle_w", 20}, {"busy_w", 100}}).price(load);
  EXPECT_NEAR(joules.idle, 20, 1e-9);
  EXPECT_NEAR(joules.macs, 0.10, 1e-9);
  EXPECT_NEAR(joules.vector, 1.69, 1e-9);
  EXPECT_NEAR(joules.buffers, 8.5, 1e-9);
  EXPECT_NEAR(joules.cache, 1.4, 1e-9);
  EXPECT_NEAR(joules.dram, 10, 1e-9);
  EXPECT_NEAR(joules.control, 20, 1e-9);  // 40 W are left at half load, and this is a quarter.
  EXPECT_NEAR(model_of({{"busy_w", 900}, {"process_nm", 45}}).price(load).macs, 0.3, 1e-9);
}

TEST(Energy, TheBusyLoadDrawsTheBusyWattsAndNoneTheIdle) {
  const Load nothing{{}, DType::f16, {1}};
  for (const double busy_w : {40, 68, 170}) {  // Less than the constants give, as much, and more.
    const EnergyModel model = model_of({{"idle_w", 28}, {"busy_w", busy_w}, {"tdp_w", 200}});
    EXPECT_NEAR(model.price(kBusy).total(), busy_w, 1e-9);
    EXPECT_NEAR(model.price(nothing).total(), 28, 1e-9);
  }
  EXPECT_NEAR(model_of({{"tdp_w", 300}}).price(kBusy).total(), 300, 1e-9);
  EXPECT_NEAR(model_of({{"tdp_w", 300}}, Chip::tpu).price(kBusy).total(), 165, 1e-9);
  EXPECT_NEAR(model_of({{"tdp_w", 300}}).price(nothing).total(), 75, 1e-9);
  const Load flat_out{{.macs = 100e12}, DType::f16, {1}};
  EXPECT_NEAR(model_of({{"busy_w", 192}}).price(flat_out).total(), 192, 1e-9);
  EXPECT_FALSE(EnergyModel::covers(device_of({{"process_nm", 7}, {"dram_pj_per_byte", 40}})));
}

TEST(Energy, AnyLoadLiesBetweenIdleAndTheTdpAndItsPartsAddUp) {
  std::mt19937 random(1);
  const auto up_to = [&](double decades) {
    return std::pow(10, std::uniform_real_distribution(0.0, decades)(random));
  };
  for (int trial = 0; trial < 2000; ++trial) {
    // In any order, as a device file may leave them.
    const std::array watts{up_to(3), up_to(3), up_to(3)};
    const EnergyModel model = model_of({{"idle_w", watts[0]},
                                        {"busy_w", watts[1]},
                                        {"tdp_w", watts[2]},
                                        {"process_nm", up_to(2)}});
    Record record;
    record.dtype = static_cast<DType>(trial % 5);
    record.time_s = up_to(6) * 1e-6;
    model.charge(record, {up_to(14), up_to(12), up_to(13), up_to(12), up_to(12), up_to(9)});
    ASSERT_GE(*record.power_w, std::ranges::min(watts));
    ASSERT_LE(*record.power_w, watts[2]);
    double parts = 0;
    for (const auto& [key, joules] : record.details) {
      ASSERT_GE(joules, 0) << key;
      if (key.starts_with("joules_")) parts += joules;
    }
    ASSERT_NEAR(parts / *record.energy_j, 1, 1e-9);
  }
}

TEST(Energy, PricesThatTheAnchorLowersAreReported) {
  const auto details = [](double busy_w) {
    Record record;
    record.dtype = kBusy.dtype;
    record.time_s = 1;
    model_of({{"idle_w", 20}, {"busy_w", busy_w}}).charge(record, kBusy.activity);
    return record.details;
  };
  EXPECT_NEAR(details(30).at("price_scale"), 0.25, 1e-9);  // 10 W for what the constants put at 40.
  EXPECT_NEAR(details(30).at("joules_dram"), 1, 1e-9);
  EXPECT_FALSE(details(100).contains("price_scale"));
}

TEST(Energy, AGivenTdpReplacesTheModel) {
  Record record;
  record.time_s = 2;
  model_of({{"tdp_w", 300}}).charge(record, kBusy.activity);
  EXPECT_EQ(record.notes.size(), 1U) << "the assumed watts";
  set_power(record, 50, PowerBasis::tdp, PowerScope::chip);
  EXPECT_EQ(record.energy_j, 100);
  EXPECT_EQ(record.tdp_w, 50);
  EXPECT_TRUE(record.notes.empty() && record.details.empty() && !record.idle_w);
}

std::optional<double> host_time(const char* text, std::map<std::string, double> parameters) {
  parameters.insert({{"host_gflop_s", 100}, {"host_memory_gb_s", 10}});
  const Kernel kernel(parse_layer(text), {});
  Record record;
  describe_kernel(record, kernel);
  price_on_host(record, kernel, device_of(parameters));
  return record.host_time_s;
}

TEST(Host, TakesItsRooflineAndTheTransfersBothWays) {
  constexpr auto kSquare = "gemm:m=1000,n=1000,k=1000";  // 2 Gop, and 4 MB an operand.
  EXPECT_DOUBLE_EQ(*host_time(kSquare, {}), 0.02);
  EXPECT_DOUBLE_EQ(*host_time("gemm:m=1,n=1000,k=1000", {}), 4.008e6 / 10e9);
  EXPECT_DOUBLE_EQ(*host_time(kSquare, {{"host_bandwidth_gb_s", 8}, {"host_latency_us", 5}}),
                   0.02 + 1e-3 + 1e-5);
  EXPECT_FALSE(host_time(kSquare, {{"memory_gib", 0.001}})) << "on-chip cores share the memory";
  EXPECT_TRUE(host_time(kSquare, {{"memory_gib", 0.001}, {"host_bandwidth_gb_s", 8}}));
}

}  // namespace
}  // namespace ridgebench
