#include "backends/analytic/chips.hpp"
#include "backends/analytic/cpu_model.hpp"
#include "backends/figures.hpp"

namespace ridgebench::analytic {
namespace {

using enum Basis;

constexpr auto kParaDnn = "Wang, Wei and Brooks (2019), unconfirmed";
constexpr auto kAmx =
    "Intel, Accelerate AI Workloads with Intel AMX, as PyTorch's manual quotes it";

constexpr Tunable kL2Rate{"l2_bytes_per_core_cycle", "what a core sustains", 8, 64};
constexpr Tunable kL3Rate{"l3_bytes_per_core_cycle", "what a core sustains beside the others", 2,
                          32};
constexpr Tunable kCompute{"compute_efficiency", "a tuned library's share of the vector peak", 0.3,
                           1};
constexpr Tunable kTiles{"amx_efficiency", "loading tiles from L2 holds the unit back", 0.2, 1};
constexpr Tunable kStreaming{"bandwidth_efficiency", "a streaming loop's share of the peak", 0.3,
                             1};
constexpr Tunable kForkJoin{"fork_join_us", "an OpenMP loop's start and barrier", 0.5, 30};

/// Adds what no timings have settled, and is therefore alike for all.
DeviceEntry entry(Device cpu, CpuDesign design) {
  cpu.provenance = Provenance::modelled;
  cpu.chip = Chip::cpu;
  cpu.device_class = "datacenter";
  cpu.figures = completed(std::move(cpu.figures),
                          {kL3Rate.assumed(8),
                           kCompute.assumed(0.85),
                           kStreaming.assumed(0.8),
                           kForkJoin.assumed(3),
                           {"dram_pj_per_byte", 162.5, derived,
                            "DDR3/4: 1300 pJ for 64 bits (Jouppi et al., ISCA 2021)"}});
  return {std::move(cpu),
          [design](const Device& device) { return std::make_unique<CpuModel>(device, design); }};
}

}  // namespace

std::vector<DeviceEntry> cpus() {
  return {
      entry(
          {.name = "haswell",
           .description = "Intel Xeon E5-2699 v3, one socket without Turbo",
           .year = 2014,
           .figures =
               {{"clock_mhz", 2300, published, kTpuPaper},
                {"cores", 18, published, kTpuPaper},
                {"vector_bytes", 32, published, "AVX2"},
                {"f64_macs_per_core_cycle", 8, derived, "half of f32's"},
                {"f32_macs_per_core_cycle", 16, derived, "1.3 TFLOP/s in Jouppi et al., ISCA 2017"},
                {"int8_macs_per_core_cycle", 32, derived, "2.6 TOP/s in Jouppi et al., ISCA 2017"},
                {"l2_kib", 256, assumed, "with L1 and L3, it makes the 51 MiB of Jouppi et al."},
                {"l3_mib", 45, assumed, "with L1 and L2, it makes the 51 MiB of Jouppi et al."},
                kL2Rate.assumed(32),
                {"memory_gib", 128, derived, "half of a two-socket server's 256"},
                {"memory_bandwidth_gb_s", 51, published, kTpuPaper},
                {"process_nm", 22, published, kTpuPaper},
                {"tdp_w", 145, published, kTpuPaper},
                {"idle_w", 41, published, kTpuPaper},
                {"busy_w", 145, published, kTpuPaper}}},
          {.inclusive_l3 = true}),

      // A share of a socket, so it has no watts of its own.
      entry({.name = "skylake",
             .description = "Intel Skylake cloud machine of the ParaDnn study, 16 cores",
             .year = 2017,
             .figures = {{"clock_mhz", 2000, assumed,
                          "it gives the 2 TFLOP/s of Wang, Wei and Brooks (2019)"},
                         {"cores", 16, assumed, kParaDnn},
                         {"vector_bytes", 64, published, "AVX-512"},
                         {"f64_macs_per_core_cycle", 16, derived, "two FMA units"},
                         {"f32_macs_per_core_cycle", 32, derived, "two FMA units"},
                         {"int8_macs_per_core_cycle", 128.0 / 3, derived,
                          "without VNNI, 64 MACs take three instructions, two a cycle"},
                         {"l2_kib", 1024, published, kListings},
                         {"l3_mib", 22, assumed, "1.375 MiB for each core"},
                         kL2Rate.assumed(48),
                         {"memory_gib", 120, assumed, kParaDnn},
                         {"memory_bandwidth_gb_s", 16.6, assumed, kParaDnn},
                         {"process_nm", 14, assumed, kUnconfirmed}}},
            {}),

      entry({.name = "sapphire-rapids",
             .description = "Intel Xeon Platinum 8480+ with AMX, one socket at its base clock",
             .year = 2023,
             .native_dtype = DType::bf16,
             .figures = {{"clock_mhz", 2000, published, kListings},
                         {"cores", 56, published, kListings},
                         {"vector_bytes", 64, published, "AVX-512"},
                         {"f64_macs_per_core_cycle", 16, derived, "half of f32's"},
                         {"f32_macs_per_core_cycle", 32, published, kAmx},
                         {"f16_macs_per_core_cycle", 32, derived,
                          "widened, so that the sums are in f32"},
                         {"bf16_macs_per_core_cycle", 512, published, kAmx},
                         {"int8_macs_per_core_cycle", 1024, published, kAmx},
                         kTiles.assumed(0.6),
                         {"l2_kib", 2048, published, kListings},
                         {"l3_mib", 105, published, kListings},
                         kL2Rate.assumed(48),
                         {"memory_gib", 256, assumed, "32 GiB on each of eight channels"},
                         {"memory_bandwidth_gb_s", 307.2, assumed,
                          "eight channels of DDR5-4800, unconfirmed"},
                         {"process_nm", 10, published, "Intel 7, formerly 10 nm Enhanced SuperFin"},
                         {"tdp_w", 350, published, kListings}}},
            {.amx = true}),
  };
}

}  // namespace ridgebench::analytic
