#include "backends/ascend/davinci.hpp"
#include "backends/figures.hpp"

namespace ridgebench::ascend {
namespace {

using namespace emulation;
using enum Basis;

constexpr auto kHotChips = "Liao et al., Hot Chips 2019";
constexpr auto kHpca = "Liao et al., HPCA 2021";
constexpr auto kCann = "Huawei CANN platform file";
constexpr auto kTang = "Tang and Wang, JPDC 2023";
constexpr auto kTimings = "aiconfigurator-npu's timings of vllm-ascend on a 910B";
constexpr auto kShare = "one core's share of an Ascend 910";
constexpr auto kHalf = "half of Max's, as the cube is";
constexpr auto kEighth = "an eighth of Max's, as the vector unit is";

constexpr Tunable kLaunch{"launch_us", "a kernel's start, and the gap to the next", 1, 15};
constexpr Tunable kStart{"instruction_start_ns", "before an instruction's first byte or MAC", 1,
                         200};
constexpr Tunable kLatency{"memory_latency_ns", "through the on-chip network to L2", 50, 1500};
constexpr Tunable kBandwidth{"bandwidth_efficiency", "the share of DRAM's rate that is sustained",
                             0.5, 1};
constexpr Tunable kRowMajor{
    "row_major_efficiency",
    "the share of DRAM's rate for floats, which are cut into fractals on the way", 0.5, 1};
constexpr Tunable kCubeEfficiency{
    "cube_efficiency", "the share of cycles in which a busy cube gets its fractals", 0.6, 1};
constexpr Tunable kUsable{"l2_usable_share",
                          "of L2, what a working set can fill before it starts to miss", 0.3, 1};
constexpr Tunable kCoreStart{"vector_core_start_ns",
                             "to start each vector core, for an int8 gemm's row scales", 10, 1000};
constexpr Tunable kRowScale{"row_scale_ns", "for one vector core to make one row's scale", 10,
                            1000};
constexpr Tunable kL2{"l2_bandwidth_gb_s", "what all cores together get from L2", 2000, 6000};

/// The Max core, which the 310 and the 910 are made of.
Figures max_core() {
  return {{"cube_rows", 16, published, kHotChips},
          {"cube_side", 16, published, kHotChips},
          {"vector_bytes_per_cycle", 256, published, kHotChips},
          {"l0a_kib", 64, published, kHotChips},
          {"l0b_kib", 64, published, kHotChips},
          {"l0c_kib", 256, published, kHotChips},
          {"l1_kib", 1024, published, kHotChips},
          {"unified_buffer_kib", 256, published, kHotChips},
          {"l0a_bytes_per_cycle", 512, published, kCann},
          {"l0b_bytes_per_cycle", 256, published, kCann},
          {"l0c_bytes_per_cycle", 256, published, concat(kCann, " of the 310 and the 910B")},
          {"core_read_bytes_per_cycle", 128, published, kHotChips},
          {"core_write_bytes_per_cycle", 64, published, concat(kCann, " of the 310")},
          {"scalar_cycles_per_instruction", 8, assumed, "addresses and flags for one instruction"},
          kLaunch.at(2.05, assumed, concat("as on the 310 in ", kTang)),
          kStart.at(40, assumed, concat("as on the 310 in ", kTang)),
          kLatency.assumed(200),
          kBandwidth.assumed(0.9),
          kCubeEfficiency.assumed(1),
          {"process_nm", 7, published, kHotChips},
          {"dram_pj_per_byte", 44, derived, "HBM2 in Jouppi et al., ISCA 2021"}};
}

Figure low_power_dram() { return {"dram_pj_per_byte", 80, assumed, "LPDDR4X, at half of DDR4"}; }

/// A chip or a single core. What `own` does not give is as in the Max core.
DeviceEntry part(std::string name, std::string description, int year, std::string device_class,
                 Figures own, std::vector<ValidatedError> errors = {}) {
  return emulated({.name = std::move(name),
                   .description = std::move(description),
                   .chip = Chip::npu,
                   .year = year,
                   .device_class = std::move(device_class),
                   .native_dtype = DType::f16,
                   .figures = completed(std::move(own), max_core()),
                   .errors = std::move(errors)},
                  davinci);
}

}  // namespace

std::vector<DeviceEntry> devices() {
  return {
      part("ascend-310", "Huawei Ascend 310", 2018, "edge",
           {{"clock_mhz", 680, derived, kTang},
            {"cores", 2, published, kHotChips},
            {"unified_buffer_kib", 248, published, kCann},
            {"l2_mib", 8, published, kHotChips},
            kUsable.assumed(0.6),
            {"l2_bandwidth_gb_s", 261, derived, "both cores' ports, reading and writing"},
            {"memory_gib", 8, assumed, "as on an Atlas 200 module"},
            {"memory_bandwidth_gb_s", 51.2, derived, "two 64-bit channels of LPDDR4X-3200"},
            kBandwidth.at(0.82, derived, concat("42 GB/s in ", kTang)),
            {"host_gflop_s", 100, assumed, "eight Cortex-A55 cores on the chip, at 1.6 GHz"},
            {"host_memory_gb_s", 20, assumed, "half of what the AI cores sustain"},
            {"tdp_w", 8, published, kHotChips},
            {"process_nm", 12, published, kHotChips},
            low_power_dram()}),

      part("ascend-910", "Huawei Ascend 910", 2019, "datacenter",
           {{"clock_mhz", 1000, published, kHpca},
            {"cores", 32, published, kHotChips},
            borrowed({kLaunch.fitted(6.18)}, "ascend-910b")[0],
            {"l2_mib", 32, published, kHotChips},
            kUsable.assumed(0.6),
            {"l2_bandwidth_gb_s", 4000, published, kHpca},
            {"memory_gib", 32, published, kHotChips},
            {"memory_bandwidth_gb_s", 1200, published, kHotChips},
            kBandwidth.at(0.967, derived, "1160 GB/s in SGEMM-cube, 2025"),
            {"host_gflop_s", 500, assumed, "sixteen ARM cores on the chip, at 2 GHz"},
            {"host_memory_gb_s", 160, assumed, "10 GB/s for each of those cores"},
            {"pod_chips", 4, derived, "three links join four chips, each to each"},
            {"links", 3, published, kHotChips},
            {"link_bandwidth_gb_s", 30, published, concat(kHotChips, ": 240 Gb/s")},
            {"link_latency_us", 1, assumed, "one hop"},
            {"tdp_w", 310, published, "Huawei's stated maximum"}}),

      part("ascend-910b", "Huawei Ascend 910B2", 2023, "datacenter",
           {{"clock_mhz", 1800, published, kCann},
            {"cores", 24, published, kCann},
            {"vector_cores", 48, published, kCann},
            {"l0c_kib", 128, published, kCann},
            {"l1_kib", 512, published, kCann},
            {"unified_buffer_kib", 192, published, kCann},
            {"core_read_bytes_per_cycle", 110, published, kCann},
            {"core_write_bytes_per_cycle", 86, published, kCann},
            {"l2_mib", 192, published, kCann},
            {"memory_gib", 64, published, kCann},
            {"memory_bandwidth_gb_s", 1600, assumed, "the nominal rate, unconfirmed"},
            {kBandwidth.key, 0.94, derived, "about 1500 GB/s, in guidance for developers"},
            kRowMajor.fitted(0.785),
            kL2.fitted(4020),
            kUsable.fitted(0.6),
            kCubeEfficiency.fitted(0.991),
            kLaunch.fitted(6.18),
            kStart.fitted(5.35),
            kLatency.fitted(295),
            kCoreStart.fitted(224),
            kRowScale.fitted(216),
            {"host_gflop_s", 200, assumed, "six ARM cores on the chip, at 2 GHz"},
            {"host_memory_gb_s", 60, assumed, "10 GB/s for each of those cores"},
            {"pod_chips", 8, assumed, "one server, each chip joined to each"},
            {"links", 7, assumed, "one server, each chip joined to each"},
            {"link_bandwidth_gb_s", 30, assumed, "as on the 910"},
            {"link_latency_us", 1, assumed, "one hop"},
            {"tdp_w", 400, assumed, "commonly quoted, unconfirmed"}},
           {{DType::bf16, "gemm", 0.0968, 120, kTimings},
            {DType::int8, "gemm", 0.1040, 118, concat(kTimings, ", with a harness")}}),

      part("davinci-max", "One Da Vinci Max core", 2019, "core",
           {{"clock_mhz", 1000, published, kHpca},
            {"cores", 1, published, kHotChips},
            {"l2_mib", 1, derived, kShare},
            kUsable.assumed(0.6),
            {"l2_bandwidth_gb_s", 125, derived, kShare},
            {"memory_gib", 32, assumed, "an Ascend 910's"},
            {"memory_bandwidth_gb_s", 37.5, derived, kShare}}),

      part("davinci-lite", "One Da Vinci Lite core", 2019, "core",
           {{"clock_mhz", 750, assumed, concat(kHpca, ", unconfirmed")},
            {"cores", 1, published, kHotChips},
            {"cube_rows", 8, derived, concat("4096 ops a cycle in ", kHotChips)},
            {"vector_bytes_per_cycle", 128, published, kHotChips},
            {"l0a_kib", 32, assumed, kHalf},
            {"l0b_kib", 32, assumed, kHalf},
            {"l0c_kib", 128, assumed, kHalf},
            {"l1_kib", 512, assumed, kHalf},
            {"unified_buffer_kib", 128, assumed, kHalf},
            {"l0a_bytes_per_cycle", 256, assumed, kHalf},
            {"l0b_bytes_per_cycle", 128, assumed, kHalf},
            {"l0c_bytes_per_cycle", 128, assumed, kHalf},
            {"core_read_bytes_per_cycle", 64, assumed, kHalf},
            {"core_write_bytes_per_cycle", 32, assumed, kHalf},
            {"l2_mib", 1, assumed, "a share of a phone's system cache"},
            kUsable.assumed(0.6),
            {"l2_bandwidth_gb_s", 48, assumed, "the core's read port"},
            {"memory_gib", 8, assumed, "a phone's"},
            {"memory_bandwidth_gb_s", 17, assumed, "half of a phone's LPDDR4X"},
            low_power_dram()}),

      part("davinci-tiny", "One Da Vinci Tiny core", 2019, "core",
           {{"clock_mhz", 750, assumed, concat(kHpca, ", unconfirmed")},
            {"cores", 1, published, kHotChips},
            {"cube_rows", 4, derived, concat("512 ops a cycle in ", kHotChips)},
            {"cube_side", 4, derived, concat("512 ops a cycle in ", kHotChips)},
            {"vector_bytes_per_cycle", 32, published, kHotChips},
            {"l0a_kib", 8, assumed, kEighth},
            {"l0b_kib", 8, assumed, kEighth},
            {"l0c_kib", 32, assumed, kEighth},
            {"l1_kib", 128, assumed, kEighth},
            {"unified_buffer_kib", 32, assumed, kEighth},
            {"l0a_bytes_per_cycle", 64, assumed, kEighth},
            {"l0b_bytes_per_cycle", 32, assumed, kEighth},
            {"l0c_bytes_per_cycle", 32, assumed, kEighth},
            {"core_read_bytes_per_cycle", 16, assumed, kEighth},
            {"core_write_bytes_per_cycle", 8, assumed, kEighth},
            {"memory_gib", 4, assumed, "a small device's"},
            {"memory_bandwidth_gb_s", 8.5, assumed, "one 16-bit channel of LPDDR4X"},
            low_power_dram()}),
  };
}

}  // namespace ridgebench::ascend
