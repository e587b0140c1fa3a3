#include "backends/ascend/davinci.hpp"

namespace ridgebench::ascend {
namespace {

Device ascend_910() {
  constexpr auto kHotChips = "Liao et al., Hot Chips 2019";
  constexpr auto kHpca = "Liao et al., HPCA 2021";
  constexpr auto kOn310 = "as Tang and Wang (2023) fitted on an Ascend 310";
  return {.name = "ascend-910",
          .description = "Huawei Ascend 910",
          .chip = Chip::npu,
          .year = 2019,
          .device_class = "datacenter",
          .native_dtype = DType::f16,
          .figures = {
              {"clock_mhz", 1000, Basis::published, kHpca},
              {"cores", 32, Basis::published, kHotChips},
              {"cube_side", 16, Basis::published, kHotChips},
              {"vector_bytes_per_cycle", 256, Basis::published, kHotChips},
              {"l0a_kib", 64, Basis::published, kHotChips},
              {"l0b_kib", 64, Basis::published, kHotChips},
              {"l0c_kib", 256, Basis::published, kHotChips},
              {"l1_kib", 1024, Basis::published, kHotChips},
              {"unified_buffer_kib", 256, Basis::published, kHotChips},
              {"l0a_bytes_per_cycle", 512, Basis::published, kHotChips},
              {"l0b_bytes_per_cycle", 256, Basis::published, kHotChips},
              {"l0c_bytes_per_cycle", 256, Basis::assumed, "as on the Ascend 310"},
              {"core_read_bytes_per_cycle", 128, Basis::published, kHotChips},
              {"core_write_bytes_per_cycle", 64, Basis::assumed, "as on the Ascend 310"},
              {"l2_mib", 32, Basis::published, kHotChips},
              {"l2_bandwidth_gb_s", 4000, Basis::published, kHpca},
              {"memory_gib", 32, Basis::published, kHotChips},
              {"memory_bandwidth_gb_s", 1200, Basis::published, kHotChips},
              {"memory_latency_ns", 200, Basis::assumed, "through the on-chip network to L2"},
              {"instruction_start_ns", 40, Basis::assumed, kOn310},
              {"scalar_cycles_per_instruction", 8, Basis::assumed,
               "addresses and flags for one instruction"},
              {"launch_us", 2.05, Basis::assumed, kOn310},
              {"tdp_w", 310, Basis::published, "Huawei's stated maximum"},
          }};
}

}  // namespace

std::vector<DeviceEntry> devices() { return {emulation::emulated(ascend_910(), davinci)}; }

}  // namespace ridgebench::ascend
