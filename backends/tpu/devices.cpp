#include "backends/figures.hpp"
#include "backends/tpu/chips.hpp"

namespace ridgebench::tpu {
namespace {

using namespace emulation;
using enum Basis;

constexpr auto kIsca17 = "Jouppi et al., ISCA 2017";
constexpr auto kCacm = "Jouppi et al., CACM 2020";
constexpr auto kIsca21 = "Jouppi et al., ISCA 2021";
constexpr auto kIsca23 = "Jouppi et al., ISCA 2023";
constexpr auto kNorrie = "Norrie et al., IEEE Micro 2021";
constexpr auto kOver12 = "Jouppi et al., CACM 2020, say over 12 nm";
constexpr auto kSurvey = "Jouppi et al., arXiv:2606.15870";
constexpr auto kCloud = "Google Cloud TPU documentation";
constexpr auto kBook = "Google DeepMind, How to Scale Your Model";
constexpr auto kJax = "JAX, tpu_info.py";
constexpr auto kFitsPeak = "no clock is published; this fits the peak of 918 TFLOP/s";
constexpr auto kV5eTimings = "tpu-perf-model's runs on a v5e, with 115 us of host call in each";

constexpr Tunable kActivate{"activate_latency_cycles",
                            "the activation pipeline's depth, and a sync", 10, 1000};
constexpr Tunable kLaunch{"launch_us", "a kernel's start and end", 0.05, 5};
constexpr Tunable kDmaLatency{"dma_latency_ns", "from a DMA's last byte until it can be used", 50,
                              2000};
constexpr Tunable kBandwidth{"bandwidth_efficiency", "the share of HBM's rate that DMAs sustain",
                             0.5, 1};
constexpr Tunable kMxu{"mxu_efficiency", "the share of cycles in which a busy MXU gets its rows",
                       0.5, 0.98};
constexpr Tunable kWeightLoad{"weight_load_cycles", "to load one tile of weights into an MXU", 8,
                              512};
constexpr Tunable kWindow{"window_side", "the compiler's largest window, as a cube of bf16", 256,
                          1024};
constexpr Tunable kWiden{"f16_widen_cycles", "to convert a register of f16 for the MXU", 0.5, 32};
constexpr Tunable kNarrow{"f16_narrow_cycles", "to round a register of sums to f16 and store it", 1,
                          32};

constexpr Tunable kF16Rate{"f16_mxu_rate",
                           "an MXU's rate on widened f16, as a share of that on bf16", 0.4, 1};
constexpr Tunable kCode{"f16_code_fetch",
                        "to fetch a converting window's code, as a share of its time in the MXUs",
                        0.01, 2};
constexpr Tunable kKept{"f16_code_kept_cycles", "of that time, the part whose code needs no fetch",
                        1, 8000};

Figures v4_tuning() {
  return {kLaunch.fitted(0.499), kDmaLatency.fitted(304), kWindow.fitted(1020)};
}

Figures v4_f16_costs() {
  return {kWiden.fitted(5.59), kNarrow.fitted(6.68), kF16Rate.fitted(0.808), kCode.fitted(0.6),
          kKept.fitted(833)};
}

Figures v5e_tuning() {
  return {kBandwidth.fitted(0.85), kMxu.fitted(0.98), kWeightLoad.fitted(25.5),
          kWindow.fitted(930)};
}

/// With what v4's timings tell of v4 alone.
Figures all_v4_tuning() {
  Figures tuning = completed(v4_tuning(), v4_f16_costs());
  tuning.push_back({kBandwidth.key, 0.75, fitted, kBandwidth.meaning, {0.75, 1}});
  tuning.push_back(kWeightLoad.fitted(8));
  return completed(std::move(tuning), fixed(borrowed(v5e_tuning(), "tpu-v5e")));
}

Figure prefetch_limit(double mib) {
  return {"prefetch_limit_mib", mib, assumed,
          "the largest operand that the compiler copies on to the chip"};
}

Device chip(const std::string& version, int year, Figures figures) {
  return {.name = "tpu-" + version,
          .description = "Google TPU " + version,
          .chip = Chip::tpu,
          .year = year,
          .device_class = "datacenter",
          .native_dtype = DType::bf16,
          .figures = completed(
              std::move(figures),
              {{"host_bandwidth_gb_s", 15.75, derived, "PCIe 3.0 x16, one way"},
               {"host_latency_us", 1, assumed, "a PCIe read's round trip"},
               {"host_gflop_s", 1300, assumed, "one Haswell socket, the host of TPU v1"},
               {"host_memory_gb_s", 51, assumed, "one Haswell socket, the host of TPU v1"}})};
}

DeviceEntry v1() {
  Device device =
      chip("v1", 2015,
           {{"clock_mhz", 700, published, kIsca17},
            {"array_side", 256, published, kIsca17},
            {"unified_buffer_mib", 24, published, kIsca17},
            {"accumulators_mib", 4, published, kIsca17},
            {"memory_gib", 8, published, kIsca17},
            {"memory_bandwidth_gb_s", 34, published, kIsca17},
            {"dispatch_cycles", 15, derived, "Jouppi et al. give 10 to 20 cycles an instruction"},
            kActivate.assumed(100),
            {"tdp_w", 75, published, kIsca17},
            {"idle_w", 28, published, kIsca17},
            {"busy_w", 40, published, kIsca17},
            {"process_nm", 28, published, kIsca17},
            {"dram_pj_per_byte", 162, derived, "DDR3 in Jouppi et al., ISCA 2021"}});
  device.native_dtype = device.grid_dtype = DType::int8;
  return emulated(std::move(device), first_generation);
}

/// The chips of a pod form a torus, with two links along each axis.
struct Pod {
  double chips;
  double axes;
  double link_gb_s;
  const char* source;

  [[nodiscard]] Figures figures() const {
    return {{"pod_chips", chips, published, source},
            {"torus_axes", axes, published, source},
            {"links", 2 * axes, published, source},
            {"link_bandwidth_gb_s", link_gb_s, derived, concat(source, ": one link, one way")},
            {"link_latency_us", 1, assumed, "one hop"}};
  }
};

struct LaterChip {
  const char* version;
  int year;
  Figures figures;  ///< Those in which it differs from what all TensorCores have.
  Pod pod;
  Figures tuning{};  ///< What it lacks is borrowed from the chips that were fitted.
  std::vector<ValidatedError> errors{};
};

DeviceEntry later_chip(LaterChip own) {
  const Figures common{{"array_side", 128, published, kCloud},
                       {"rows_per_cycle", 1, published, kCacm},
                       {"vector_alus", 4, published, kBook},
                       {"loop_start_cycles", 8, assumed, "the prologue of a loop over a tile"},
                       {"process_nm", 7, assumed, "the newest with published energies"},
                       {"dram_pj_per_byte", 44, derived, concat("HBM2 in ", kIsca21)}};
  for (const Figures& rest :
       {common, own.tuning, borrowed(v4_tuning(), "tpu-v4"), borrowed(v5e_tuning(), "tpu-v5e"),
        fixed(borrowed(v4_f16_costs(), "tpu-v4")), own.pod.figures()})
    own.figures = completed(std::move(own.figures), rest);
  Device device = chip(own.version, own.year, std::move(own.figures));
  device.errors = std::move(own.errors);
  return emulated(std::move(device), tensor_cores);
}

}  // namespace

std::vector<DeviceEntry> devices() {
  return {
      v1(),

      later_chip({.version = "v2",
                  .year = 2017,
                  .figures = {{"clock_mhz", 700, published, kCacm},
                              {"cores", 2, published, kCacm},
                              {"mxus", 1, published, kCacm},
                              {"vector_alus", 2, published, kNorrie},
                              {"vmem_mib", 16, published, kJax},
                              {"memory_gib", 16, published, kCacm},
                              {"memory_bandwidth_gb_s", 700, published, kCacm},
                              {"tdp_w", 280, published, kCacm},
                              {"process_nm", 16, assumed, kOver12}},
                  .pod = {.chips = 256, .axes = 2, .link_gb_s = 62, .source = kCacm}}),

      later_chip(
          {.version = "v3",
           .year = 2018,
           .figures = {{"clock_mhz", 940, published, kCacm},
                       {"cores", 2, published, kCacm},
                       {"mxus", 2, published, kCacm},
                       {"vector_alus", 2, published, kNorrie},
                       {"vmem_mib", 16, published, kJax},
                       {"memory_gib", 32, published, kCacm},
                       {"memory_bandwidth_gb_s", 900, published, kCacm},
                       {"tdp_w", 450, published, kCacm},
                       {"idle_w", 123, published, kCloud},
                       {"busy_w", 262, published, concat(kCloud, ": the most; the mean is 220")},
                       {"process_nm", 16, assumed, kOver12}},
           .pod = {.chips = 1024, .axes = 2, .link_gb_s = 82, .source = kCacm}}),

      later_chip(
          {.version = "v4",
           .year = 2020,
           .figures = {{"clock_mhz", 1050, published, kIsca23},
                       {"cores", 2, published, kCloud},
                       {"mxus", 4, published, kCloud},
                       {"int8_speedup", 1, published, kCloud},
                       {"vmem_mib", 16, published, kJax},
                       {"cmem_mib", 128, published, kIsca23},
                       {"cmem_bandwidth_gb_s", 4000, assumed, "2 TB/s for each core"},
                       prefetch_limit(96),
                       {"memory_gib", 32, published, kCloud},
                       {"memory_bandwidth_gb_s", 1200, published, kCloud},
                       {"idle_w", 90, published, kIsca23},
                       {"busy_w", 192, published, concat(kIsca23, ": the most; the mean is 170")},
                       {"process_nm", 7, published, kIsca23}},
           .pod = {.chips = 4096, .axes = 3, .link_gb_s = 50, .source = kSurvey},
           .tuning = all_v4_tuning(),
           .errors = {{DType::f16, "gemm", 0.0600, 252,
                       "SCALE-Sim's validation runs on a TPU v4"}}}),

      later_chip({.version = "v5e",
                  .year = 2023,
                  .figures = {{"clock_mhz", 1500, published, kBook},
                              {"cores", 1, published, kCloud},
                              {"mxus", 4, published, kCloud},
                              {"int8_speedup", 2, published, kCloud},
                              {"vmem_mib", 128, published, kJax},
                              prefetch_limit(96),
                              {"memory_gib", 16, published, kCloud},
                              {"memory_bandwidth_gb_s", 819, published, kCloud}},
                  .pod = {.chips = 256, .axes = 2, .link_gb_s = 50, .source = kCloud},
                  .tuning = v5e_tuning(),
                  .errors = {{DType::bf16, "gemm", 0.0479, 75, kV5eTimings},
                             {DType::int8, "gemm", 0.0796, 38, kV5eTimings}}}),

      later_chip({.version = "v5p",
                  .year = 2023,
                  .figures = {{"clock_mhz", 1750, derived, "from the peak of 459 TFLOP/s"},
                              {"cores", 2, published, kCloud},
                              {"mxus", 4, published, kCloud},
                              {"int8_speedup", 2, published, kJax},
                              {"vmem_mib", 64, published, kJax},
                              prefetch_limit(32),
                              {"memory_gib", 96, published, kBook},
                              {"memory_bandwidth_gb_s", 2765, published, kSurvey}},
                  .pod = {.chips = 8960, .axes = 3, .link_gb_s = 100, .source = kSurvey},
                  .tuning = borrowed(v5e_tuning(), "tpu-v5e")}),

      later_chip(
          {.version = "v6e",
           .year = 2024,
           .figures = {{"clock_mhz", 1750, assumed, kFitsPeak},
                       {"cores", 1, published, kCloud},
                       {"mxus", 2, published, kCloud},
                       {"array_side", 256, published, kCloud},
                       {"rows_per_cycle", 2, assumed, kFitsPeak},
                       {"int8_speedup", 2, published, kCloud},
                       {"vmem_mib", 128, published, kJax},
                       prefetch_limit(96),
                       {"memory_gib", 32, published, kCloud},
                       {"memory_bandwidth_gb_s", 1638, published, kCloud},
                       {"host_bandwidth_gb_s", 32, published, kBook}},
           .pod = {.chips = 256, .axes = 2, .link_gb_s = 100, .source = kCloud},
           .tuning = {kLaunch.fitted(0.306), kDmaLatency.fitted(1330), kBandwidth.fitted(0.839),
                      kMxu.fitted(0.889), kWeightLoad.fitted(30.8), kWindow.fitted(977)},
           .errors = {{DType::bf16, "gemm", 0.0435, 62, "PyTorchSim's reference runs on a v6e"}}}),
  };
}

}  // namespace ridgebench::tpu
