#include "backends/tpu/chips.hpp"

namespace ridgebench::tpu {
namespace {

Device v1() {
  constexpr auto kPaper = "Jouppi et al., ISCA 2017";
  return {.name = "tpu-v1",
          .description = "Google TPU v1",
          .chip = Chip::tpu,
          .year = 2015,
          .device_class = "datacenter",
          .native_dtype = DType::int8,
          .grid_dtype = DType::int8,
          .figures = {
              {"clock_mhz", 700, Basis::published, kPaper},
              {"array_side", 256, Basis::published, kPaper},
              {"unified_buffer_mib", 24, Basis::published, kPaper},
              {"accumulators_mib", 4, Basis::published, kPaper},
              {"memory_gib", 8, Basis::published, kPaper},
              {"memory_bandwidth_gb_s", 34, Basis::published, kPaper},
              {"host_bandwidth_gb_s", 15.75, Basis::derived, "PCIe 3.0 x16, one way"},
              {"host_latency_us", 1, Basis::assumed, "a PCIe read's round trip"},
              {"dispatch_cycles", 15, Basis::derived,
               "Jouppi et al. give 10 to 20 cycles an instruction"},
              {"activate_latency_cycles", 100, Basis::assumed,
               "the activation pipeline's depth, and a sync"},
              {"tdp_w", 75, Basis::published, kPaper},
          }};
}

}  // namespace

std::vector<DeviceEntry> devices() { return {emulation::emulated(v1(), first_generation)}; }

}  // namespace ridgebench::tpu
