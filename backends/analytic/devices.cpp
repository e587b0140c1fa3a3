#include "backends/analytic/gpu_model.hpp"

namespace ridgebench::analytic {
namespace {

Device v100() {
  constexpr auto kPaper = "NVIDIA Tesla V100 GPU Architecture whitepaper";
  return {
      .name = "v100",
      .description = "NVIDIA V100 SXM2, 32 GB",
      .provenance = Provenance::modelled,
      .chip = Chip::gpu,
      .year = 2017,
      .device_class = "datacenter",
      .native_dtype = DType::f16,
      .power_scope = PowerScope::board,
      .figures = {
          {"clock_mhz", 1530, Basis::published, kPaper},
          {"sms", 80, Basis::published, kPaper},
          {"f16_macs_per_sm_cycle", 512, Basis::derived, "8 tensor cores of 64 MACs"},
          {"f32_macs_per_sm_cycle", 64, Basis::published, kPaper},
          {"f64_macs_per_sm_cycle", 32, Basis::published, kPaper},
          {"l2_mib", 6, Basis::published, kPaper},
          {"l2_bandwidth_gb_s", 3133, Basis::assumed, "2048 bytes a cycle"},
          {"memory_gib", 32, Basis::published, kPaper},
          {"memory_bandwidth_gb_s", 900, Basis::published, kPaper},
          {"compute_efficiency", 0.8, Basis::assumed, "a tuned library's share of the peak"},
          {"bandwidth_efficiency", 0.9, Basis::assumed, "a streaming kernel's share of the peak"},
          {"launch_us", 5, Basis::assumed, "a kernel's start, ramp and gap to the next"},
          {"tdp_w", 300, Basis::published, kPaper},
      }};
}

}  // namespace

std::vector<DeviceEntry> devices() {
  return {{v100(), [](Device device) { return std::make_unique<GpuModel>(std::move(device)); }}};
}

}  // namespace ridgebench::analytic
