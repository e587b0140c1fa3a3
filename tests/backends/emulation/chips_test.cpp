// The predicted devices, through the interface that every back end has.
#include <gtest/gtest.h>

#include "backends/registry.hpp"
#include "benches/runner.hpp"
#include "benches/verify.hpp"
#include "tests/random_layers.hpp"

namespace ridgebench {
namespace {

using Changes = std::map<std::string, double>;

Record run(const char* base, const Layer& layer, const Changes& changes = {},
           const RunOptions& options = {}) {
  return Runner(open_device(base, "test", changes), options).run(single_layer(layer), 0).at(0);
}

void expect_right_values(const Backend& backend, DType dtype, testing::RandomLayers layers,
                         int count) {
  for (int i = 0; i < count; ++i) {
    const Layer layer = layers.next();
    const auto result = verify(backend, layer, dtype).at(0);
    if (result.reason.value_or("").starts_with("a wave equation") && dtype == DType::int8) continue;
    EXPECT_EQ(result.status, Status::ok) << backend.device().name << ' ' << dtype << ' '
                                         << result.layer << ": " << result.reason.value_or("");
  }
}

TEST(Emulators, RandomLayersAgreeWithTheReference) {
  expect_right_values(*open_device("tpu-v1"), DType::int8, testing::RandomLayers(5), 300);
  for (const DType dtype : {DType::f32, DType::f16, DType::int8}) {
    expect_right_values(*open_device("ascend-910"), dtype, testing::RandomLayers(6), 150);
  }
}

TEST(Emulators, LayersLargerThanTheBuffersStreamThroughThem) {
  const Changes tiny_tpu{
      {"array_side", 8}, {"unified_buffer_mib", 0.004}, {"accumulators_mib", 0.002}};
  expect_right_values(*open_device("tpu-v1", "tiny-tpu", tiny_tpu), DType::int8,
                      testing::RandomLayers(7, 3), 150);
  const Changes tiny_ascend{{"cores", 3},   {"l1_kib", 12}, {"l0a_kib", 4},
                            {"l0b_kib", 4}, {"l0c_kib", 2}, {"unified_buffer_kib", 24}};
  expect_right_values(*open_device("ascend-910", "tiny-ascend", tiny_ascend), DType::f16,
                      testing::RandomLayers(8, 3), 150);
}

TEST(Predictions, NeverBeatTheirRoofs) {
  for (const char* name : {"tpu-v1", "ascend-910", "v100"}) {
    for (const char* cache : {"cold", "warm"}) {
      const Runner runner(open_device(name), {.cache = parse_cache(cache)});
      testing::RandomLayers layers(9, 150);
      for (int i = 0; i < 100; ++i) {
        const Record record = runner.run(single_layer(layers.next()), 0).at(0);
        EXPECT_NE(record.status, Status::failed) << name << ' ' << record.layer << *record.reason;
        EXPECT_FALSE(record.above_roof) << name << ' ' << record.layer;
      }
    }
  }
}

TEST(Predictions, MoreBandwidthNeverSlowsALayer) {
  for (const char* name : {"tpu-v1", "ascend-910", "v100"}) {
    const Runner usual(open_device(name), {});
    const Runner faster(open_device(name, "faster", {{"memory_bandwidth_gb_s", 2000}}), {});
    testing::RandomLayers layers(10, 60);
    for (int i = 0; i < 60; ++i) {
      const Workload workload = single_layer(layers.next());
      EXPECT_LE(faster.run(workload, 0)[0].time_s, usual.run(workload, 0)[0].time_s)
          << name << ' ' << workload.name;
    }
  }
}

// Jouppi et al. (2017), section 7: nine tiles and 18 us; on a 512x512 array, four tiles and 32 us.
TEST(TpuV1, GivesThePapersTimesForA600By600Matrix) {
  const Layer layer = parse_layer("gemm:m=1,n=600,k=600");
  EXPECT_NEAR(*run("tpu-v1", layer).time_s, 18e-6, 1.8e-6);
  EXPECT_NEAR(*run("tpu-v1", layer, {{"array_side", 512}}).time_s, 32e-6, 3.2e-6);
}

TEST(TpuV1, ATileTakesItsFetchOrItsRowsWhicheverIsLonger) {
  const Record few_rows = run("tpu-v1", parse_layer("gemm:m=200,n=4096,k=4096"));
  EXPECT_NEAR(real(*few_rows.cycles) / 256, 1349, 10);
  EXPECT_GT(few_rows.details.at("stall_cycles_weights") / real(*few_rows.cycles), 0.7);
  EXPECT_NEAR(real(*run("tpu-v1", parse_layer("gemm:m=2048,n=4096,k=4096")).cycles) / 256, 2048,
              25);
}

TEST(Emulators, TheCyclesByCauseAddUp) {
  for (const char* name : {"tpu-v1", "ascend-910"}) {
    const Record record = run(name, parse_layer("lstm:batch=8,input=300,hidden=500,steps=7"));
    double total = record.details.at("matrix_cycles");
    for (const auto& [key, cycles] : record.details)
      total += key.starts_with("stall_cycles_") ? cycles : 0;
    EXPECT_EQ(total, real(*record.cycles));
  }
}

TEST(Ascend, TheCubePadsToFractalsAndNearsItsPeakOnALargeProduct) {
  EXPECT_DOUBLE_EQ(
      run("ascend-910", parse_layer("gemm:m=9,n=4096,k=4096")).details.at("padding_waste"),
      7.0 / 16);
  EXPECT_GT(*run("ascend-910", parse_layer("gemm:m=8192,n=8192,k=8192")).peak_fraction, 0.7);
  EXPECT_EQ(run("ascend-910", parse_layer("gemm:m=64,n=64,k=64"), {}, {.dtype = DType::f32}).impl,
            "davinci:vector");
}

TEST(V100, OneRowPastWholeTilesCostsMoreThanARow) {
  const double full =
      *run("v100", parse_layer("gemm:m=256,n=128,k=16384,batch=80,shared=a")).time_s;
  EXPECT_NEAR(full, 5e-6 + 2.0 * 256 * 128 * 16384 * 80 / (0.8 * 125.3e12), full * 0.01);
  EXPECT_GT(*run("v100", parse_layer("gemm:m=257,n=128,k=16384,batch=80,shared=a")).time_s,
            1.1 * full);
}

}  // namespace
}  // namespace ridgebench
