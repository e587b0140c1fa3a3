#pragma once
#include <gtest/gtest.h>

#include "backends/device_entry.hpp"
#include "benches/verify.hpp"
#include "controls.hpp"

namespace ridgebench::cuda {

std::vector<DeviceEntry> devices();

inline constexpr std::array kDTypes{DType::f64, DType::f32, DType::f16, DType::bf16, DType::int8};

/// Opens the GPU as the product does. The plug-in beside this executable is the one on the shim.
inline std::shared_ptr<Backend> open_gpu(const std::string& name = "cuda") {
  DeviceEntry entry = devices().front();
  entry.device.name = name;
  return entry.open(entry.device);
}

/// What went wrong in any plan of any implementation; also if none would run.
inline std::string failures(const Backend& gpu, const Layer& layer, DType dtype) {
  std::string text;
  bool ran = false;
  for (const Verification& result : verify(gpu, layer, dtype)) {
    ran = ran || result.status == Status::ok;
    if (result.status == Status::failed) text += concat(result.impl, ": ", *result.reason, '\n');
  }
  return ran || !text.empty() ? text : "no implementation ran";
}

/// Leaves the pretended machine as it found it.
class ShimGpu : public testing::Test {
 protected:
  void TearDown() override {
    shim::machine() = {};
    EXPECT_EQ(shim::counters().allocated_bytes, 0) << "GPU memory leaked";
  }
};

}  // namespace ridgebench::cuda
