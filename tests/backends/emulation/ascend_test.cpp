#include <gtest/gtest.h>

#include "tests/backends/emulation/devices.hpp"

namespace ridgebench {
namespace {

using testing::peak;
using testing::run;

TEST(Ascend, PeaksAreThePublishedOnes) {
  EXPECT_NEAR(peak("ascend-310", DType::f16), 11.1e12, 0.1e12);
  EXPECT_NEAR(peak("ascend-910", DType::f16), 262e12, 0.5e12);
  EXPECT_NEAR(peak("ascend-910b", DType::bf16), 354e12, 0.5e12);
  EXPECT_NEAR(peak("ascend-910b", DType::int8), 708e12, 0.5e12);
  EXPECT_NEAR(peak("ascend-910b", DType::f32), 99.5e12, 0.1e12);
  EXPECT_NEAR(peak("ascend-310p", DType::f16), 69.5e12, 0.1e12);
  EXPECT_NEAR(peak("ascend-310p", DType::int8), 138.9e12, 0.1e12);
  EXPECT_NEAR(peak("ascend-910c", DType::bf16), 363.7e12, 0.1e12);
  EXPECT_NEAR(peak("ascend-910c", DType::int8), 727.4e12, 0.1e12);
  EXPECT_EQ(peak("davinci-max", DType::f16) / 1e9, 8192);
  EXPECT_EQ(peak("davinci-lite", DType::f16) / 750e6, 4096);
  EXPECT_EQ(peak("davinci-tiny", DType::f16) / 750e6, 512);
}

TEST(Ascend, TheCubePadsToFractalsAndNearsItsPeakOnALargeProduct) {
  EXPECT_DOUBLE_EQ(run("ascend-910", "gemm:m=9,n=4096,k=4096").details.at("padding_waste"),
                   7.0 / 16);
  EXPECT_GT(*run("ascend-910", "gemm:m=8192,n=8192,k=8192").peak_fraction, 0.7);
}

TEST(Ascend, TheCompilerTakesTheFasterUnit) {
  EXPECT_EQ(run("ascend-910", "gemm:m=512,n=512,k=512").impl, "davinci:matrix");
  EXPECT_EQ(run("ascend-910", "gemm:m=64,n=64,k=64", {}, {.dtype = DType::f32}).impl,
            "davinci:vector");
  // Many dot products: the cube would use one cell in 256, and start anew for each.
  EXPECT_EQ(run("ascend-910", "gemm:m=1,n=1,k=16,batch=100000").impl, "davinci:vector");
}

TEST(Ascend, TheCoresShareTheDepthOfAProductWithASmallResult) {
  for (const DType dtype : {DType::f16, DType::int8}) {
    const Record record =
        run("ascend-310p", "gemm:m=16,n=16,k=30001,bias=1", {}, {.dtype = dtype, .check = true});
    EXPECT_EQ(record.impl, "davinci:matrix:split-k");
    EXPECT_TRUE(record.checked) << record.reason.value_or("");
  }
}

TEST(Ascend910b, OnlyAReluLeavesTheCubeCoreWithItsProduct) {
  const auto launches = [](const char* device, const char* layer) {
    return run(device, layer).details.at("stall_cycles_launch") /
           run(device, "gemm:m=3072,n=512,k=512").details.at("stall_cycles_launch");
  };
  EXPECT_EQ(launches("ascend-910b", "gemm:m=3072,n=512,k=512,bias=1,act=relu"), 1);
  EXPECT_EQ(launches("ascend-910b", "gemm:m=3072,n=512,k=512,bias=1,act=gelu"), 2);
  EXPECT_EQ(launches("ascend-910", "gemm:m=3072,n=512,k=512,bias=1,act=gelu"), 1);
}

TEST(Ascend910b, CopiesOfTheWeightsStayInL2OnlyWhileTheyFit) {
  const auto from_dram = [](const char* layer, Count copies) {
    const Record record = run("ascend-910b", layer, {}, {.cache = {copies}});
    return record.details.at("bytes_dram") / real(record.bytes);
  };
  EXPECT_EQ(from_dram("gemm:m=16,n=4096,k=4096", 1), 0);
  EXPECT_GT(from_dram("gemm:m=16,n=4096,k=4096", 12), 0.98);
  EXPECT_GT(from_dram("gemm:m=16,n=4096,k=4096", 0), 0.98);
}

TEST(Ascend910b, StaticInt8SavesTheRowScales) {
  const auto time = [](const char* impl) {
    return *run("ascend-910b", "gemm:m=480,n=256,k=256",
                {{"vector_core_start_ns", 100}, {"row_scale_ns", 200}},
                {.dtype = DType::int8, .impl = impl})
                .time_s;
  };
  EXPECT_NEAR(time("davinci") - time("davinci-static"), 48 * 100e-9 + 10 * 200e-9, 1e-8);
}

TEST(Ascend910b, ProductsBetweenActivationsHaveNoRowScales) {
  const auto time = [](DType dtype) {
    return *run("ascend-910b", "gemm:m=512,n=32,k=128,batch=384", {}, {.dtype = dtype}).time_s;
  };
  EXPECT_LT(time(DType::int8), time(DType::f16));
}

TEST(Ascend910b, OnlyRowsThatShareSlicesOfL2AreSlowed) {
  const auto slowdown = [](const char* layer) {
    const auto time = [&](double share) {
      return *run("ascend-910b", layer, {{"aliasing_slowdown", share}}, {.cache = {1}}).time_s;
    };
    return time(1) / time(1e-6);
  };
  EXPECT_GT(slowdown("gemm:m=256,n=512,k=16384"), 1.3);
  EXPECT_NEAR(slowdown("gemm:m=256,n=512,k=16400"), 1, 0.01);
}

}  // namespace
}  // namespace ridgebench
