#include <gtest/gtest.h>

#include "tests/backends/emulation/devices.hpp"
#include "tests/single_layer.hpp"

namespace ridgebench {
namespace {

using testing::peak;
using testing::run;

TEST(Tpu, PeaksAreThePublishedOnes) {
  for (const auto& [name, tflops] : std::map<std::string, double>{{"tpu-v2", 46},
                                                                  {"tpu-v3", 123},
                                                                  {"tpu-v4", 275},
                                                                  {"tpu-v5e", 197},
                                                                  {"tpu-v5p", 459},
                                                                  {"tpu-v6e", 918}})
    EXPECT_NEAR(peak(name, DType::bf16) / 1e12, tflops, 0.6) << name;
  for (const auto& [name, tops] : std::map<std::string, double>{
           {"tpu-v1", 92}, {"tpu-v4", 275}, {"tpu-v5e", 393}, {"tpu-v5p", 918}, {"tpu-v6e", 1836}})
    EXPECT_NEAR(peak(name, DType::int8) / 1e12, tops, 1) << name;
  // A TPU7x is rated by the package, which has two dies.
  EXPECT_NEAR(2 * peak("tpu-v7", DType::bf16) / 1e12, 2307, 1);
  EXPECT_NEAR(2 * peak("tpu-v7", DType::fp8) / 1e12, 4614, 1);
  EXPECT_NEAR(peak("tpu-v5p", DType::fp8) / 1e12, 459, 0.6);
  EXPECT_EQ(run("tpu-v3", "gemm:m=8,n=8,k=8", {}, {.dtype = DType::int8}).status,
            Status::unsupported);
}

// Jouppi et al. (2017), section 7: nine tiles and 18 us; on a 512x512 array, four tiles and 32 us.
TEST(TpuV1, GivesThePapersTimesForA600By600Matrix) {
  EXPECT_NEAR(*run("tpu-v1", "gemm:m=1,n=600,k=600").time_s, 18e-6, 1.8e-6);
  EXPECT_NEAR(*run("tpu-v1", "gemm:m=1,n=600,k=600", {{"array_side", 512}}).time_s, 32e-6, 3.2e-6);
}

TEST(TpuV1, ATileTakesItsFetchOrItsRowsWhicheverIsLonger) {
  const Record few_rows = run("tpu-v1", "gemm:m=200,n=4096,k=4096");
  EXPECT_NEAR(real(*few_rows.cycles) / 256, 1349, 10);
  EXPECT_GT(few_rows.details.at("stall_cycles_weights") / real(*few_rows.cycles), 0.7);
  EXPECT_NEAR(real(*run("tpu-v1", "gemm:m=2048,n=4096,k=4096").cycles) / 256, 2048, 25);
}

TEST(TpuV1, OneWideOperandHalvesTheRateAndTwoQuarterIt) {
  const auto cycles = [](const char* impl) {
    return run("tpu-v1", "gemm:m=2048,n=2048,k=2048", {}, {.impl = impl})
        .details.at("matrix_cycles");
  };
  EXPECT_EQ(cycles("systolic-uint8"), cycles("systolic"));
  EXPECT_EQ(cycles("systolic-w8a16"), 2 * cycles("systolic"));
  EXPECT_EQ(cycles("systolic-w16a16"), 4 * cycles("systolic"));
}

TEST(TensorCore, PadsToTheArrayAndMemoryToEightBy128) {
  const Record record = run("tpu-v3", "gemm:m=1024,n=1024,k=129");
  EXPECT_DOUBLE_EQ(record.details.at("padding_waste"), 1 - 129.0 / 256);
  // Each matrix lies whichever way pads it less, so these three take 8 x 128 each.
  EXPECT_EQ(run("tpu-v3", "gemm:m=3,n=5,k=100", {{"cores", 1}}).details.at("bytes_dram"),
            3 * 2 * 8 * 128);
}

TEST(TensorCore, FewChannelsShareTheDepthWithARowOfTapsAndAnImagesWithAll) {
  const auto waste = [](const char* channels) {
    return run("tpu-v5e", concat("conv:in=", channels, ",out=128,size=128x128,kernel=3x3,pad=1"))
        .details.at("padding_waste");
  };
  EXPECT_DOUBLE_EQ(waste("32"), 1 - 96.0 / 128);
  EXPECT_DOUBLE_EQ(waste("3"), 1 - 27.0 / 128);
}

TEST(TensorCore, NarrowWeightsArriveNoFasterThanTheVectorUnitWidensThem) {
  const auto cycles = [](Count alus) {
    const auto backend = open_device(
        "tpu-v5e", "test",
        {{"vector_alus", real(alus)}, {"memory_bandwidth_gb_s", 1e5}, {"weight_load_cycles", 1}});
    const Kernel kernel(parse_layer("gemm:m=8,n=8192,k=8192"),
                        {DType::bf16, DType::bf16, DType::int4});
    return real(*std::get<Prediction>(backend->answer({kernel})).cycles);
  };
  EXPECT_NEAR(cycles(2) / cycles(4), 2, 0.15);
}

TEST(TensorCore, TransfersOverlapTheProducts) {
  const Record record = run("tpu-v3", "gemm:m=8192,n=8192,k=8192");
  EXPECT_GT(record.details.at("utilisation_matrix"), 0.95);
  EXPECT_GT(record.details.at("utilisation_dma_in"), 0.2);
}

TEST(TensorCore, F16CostsItsConversionAndBf16DoesNot) {
  const auto share = [](DType dtype) {
    return *run("tpu-v4", "gemm:m=4096,n=4096,k=4096", {}, {.dtype = dtype, .cache = {1}})
                .peak_fraction;
  };
  EXPECT_LT(share(DType::f16), 0.65);
  EXPECT_GT(share(DType::bf16), 0.85);
}

TEST(TensorCore, RecurrentWeightsAreFetchedOnceIfTheyFit) {
  constexpr double kWeights = 2.0 * 1024 * 4096;
  constexpr auto kLayer = "lstm:batch=8,input=0,hidden=1024,steps=50";
  EXPECT_LT(run("tpu-v5e", kLayer).details.at("bytes_dram"), 1.5 * kWeights);
  EXPECT_GT(run("tpu-v3", kLayer, {{"vmem_mib", 6}, {"window_side", 512}}).details.at("bytes_dram"),
            50 * kWeights);
}

TEST(TensorCore, ActivationsStayOnTheChipWithinANetworkIfTheyFit) {
  const auto middle = [](const char* text) {
    return Runner(open_device("tpu-v5e"), {})
        .run(in_network(parse_layer(text)), 0)[0]
        .details.at("bytes_dram");
  };
  EXPECT_EQ(middle("gemm:m=8192,n=256,k=256"), 2 * 256 * 256);
  EXPECT_GE(run("tpu-v5e", "gemm:m=8192,n=256,k=256").details.at("bytes_dram"), 2 * 2 * 8192 * 256);
  EXPECT_GE(middle("gemm:m=1048576,n=256,k=256"), 2.0 * 2 * 1048576 * 256);
}

}  // namespace
}  // namespace ridgebench
