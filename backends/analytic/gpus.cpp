#include "backends/analytic/chips.hpp"
#include "backends/analytic/gpu_fits.hpp"
#include "backends/analytic/gpu_model.hpp"

namespace ridgebench::analytic {
namespace {

using enum Basis;

constexpr auto kSystem = "NVIDIA's system file in aiconfigurator";
constexpr auto kVoltaPaper = "NVIDIA Tesla V100 GPU Architecture whitepaper";
constexpr auto kAmperePaper = "NVIDIA A100 Tensor Core GPU Architecture whitepaper";
constexpr auto kHopperPaper = "NVIDIA H100 Tensor Core GPU Architecture whitepaper";
constexpr auto kDramStudy = "O'Connor et al., MICRO 2017";
constexpr auto kGddr6 = "GDDR6: 350 to 480 pJ for 64 bits (Jouppi et al., ISCA 2021)";
constexpr auto kLikeHbm2 = "as HBM2, for want of a figure";
constexpr auto kLikeV100 = "v100's, in proportion to SMs and clock";
constexpr double kHbm2PjPerByte = 3.97 * 8;

DeviceEntry entry(Device gpu, Fit fit, const GpuDesign& design) {
  gpu.provenance = Provenance::modelled;
  gpu.chip = Chip::gpu;
  gpu.device_class = "datacenter";
  gpu.power_scope = PowerScope::board;
  if (design.tensor_dtypes.empty()) {
    std::erase_if(fit.figures, [](const Figure& one) { return one.key == "compute_efficiency"; });
  }
  gpu.figures = completed(std::move(gpu.figures), fit.figures);
  gpu.errors = std::move(fit.errors);
  return {std::move(gpu),
          [design](const Device& device) { return std::make_unique<GpuModel>(device, design); }};
}

/// H100 and H200 are one chip with different memory.
DeviceEntry hopper(Device gpu, Fit fit) {
  gpu.native_dtype = DType::bf16;
  gpu.figures.insert(
      gpu.figures.begin(),
      {
          {"clock_mhz", 1830, published, kHopperPaper},
          {"f32_f64_clock_ratio", 1980.0 / 1830, derived, "their peaks are rated at 1980 MHz"},
          {"sms", 132, published, kHopperPaper},
          {"f64_macs_per_sm_cycle", 128, derived, "66.9 TFLOP/s on tensor cores"},
          {"f32_macs_per_sm_cycle", 128, published, kHopperPaper},
          {"f16_macs_per_sm_cycle", 2048, derived, "989.4 TFLOP/s"},
          {"bf16_macs_per_sm_cycle", 2048, derived, "989.4 TFLOP/s"},
          {"int8_macs_per_sm_cycle", 4096, derived, "1978.9 TOP/s"},
          {"shared_memory_kib", 228, published, kHopperPaper},
          {"l2_mib", 50, published, kHopperPaper},
          {"l2_bandwidth_gb_s", 9370, assumed, "5120 bytes a cycle, as a100"},
          {"host_bandwidth_gb_s", 64, derived, "PCIe 5.0 x16"},
          {"link_bandwidth_gb_s", 450, published, kHopperPaper},
          {"process_nm", 5, assumed, "TSMC 4N, as l4"},
          {"dram_pj_per_byte", kHbm2PjPerByte, assumed, kLikeHbm2},
          {"tdp_w", 700, published, kHopperPaper},
      });
  return entry(std::move(gpu), std::move(fit),
               {Generation::hopper, {DType::f64, DType::f16, DType::bf16, DType::int8}, kH100Core});
}

}  // namespace

std::vector<DeviceEntry> gpus() {
  return {
      entry({.name = "k80",
             .description = "NVIDIA K80, one of its two dies, with ECC and without boost",
             .year = 2014,
             .figures = {{"clock_mhz", 560, published, kTpuPaper},
                         {"sms", 13, published, kTpuPaper},
                         {"f64_macs_per_sm_cycle", 64, published, kListings},
                         {"f32_macs_per_sm_cycle", 192, published, kTpuPaper},
                         {"l2_mib", 1.5, assumed, kUnconfirmed},
                         {"l2_bandwidth_gb_s", 339, assumed,
                          "recalled from Jia et al. (2018), unconfirmed"},
                         {"memory_gib", 12, published, kTpuPaper},
                         {"memory_bandwidth_gb_s", 160, published, kTpuPaper},
                         {"host_bandwidth_gb_s", 16, assumed, "PCIe 3.0 x16"},
                         {"process_nm", 28, published, kListings},
                         {"dram_pj_per_byte", 14.0 * 8, published, kDramStudy},
                         {"tdp_w", 150, published, kTpuPaper},
                         {"idle_w", 25, published, kTpuPaper},
                         {"busy_w", 98, published, kTpuPaper}}},
            {borrowed(v100_fit().figures, "v100")}, {}),

      entry({.name = "p100",
             .description = "NVIDIA P100 SXM2, 16 GB",
             .year = 2016,
             .native_dtype = DType::f16,
             .figures = {{"clock_mhz", 1480, published, kListings},
                         {"sms", 56, published, kListings},
                         {"f64_macs_per_sm_cycle", 32, published, kListings},
                         {"f32_macs_per_sm_cycle", 64, published, kListings},
                         {"f16_macs_per_sm_cycle", 128, published, kListings},
                         {"l2_mib", 4, published, kListings},
                         {"l2_bandwidth_gb_s", 1460, assumed, kLikeV100},
                         {"memory_gib", 16, published, kListings},
                         {"memory_bandwidth_gb_s", 732, published, kListings},
                         {"host_bandwidth_gb_s", 16, derived, "PCIe 3.0 x16"},
                         {"link_bandwidth_gb_s", 80, derived, "4 NVLinks of 20 GB/s each way"},
                         {"process_nm", 16, published, kListings},
                         {"dram_pj_per_byte", kHbm2PjPerByte, published, kDramStudy},
                         {"tdp_w", 300, published, kListings}}},
            {borrowed(v100_fit().figures, "v100")}, {}),

      entry(
          {.name = "v100",
           .description = "NVIDIA V100 SXM2, 32 GB",
           .year = 2017,
           .native_dtype = DType::f16,
           .figures = {{"clock_mhz", 1530, published, kVoltaPaper},
                       {"sms", 80, published, kVoltaPaper},
                       {"f64_macs_per_sm_cycle", 32, published, kVoltaPaper},
                       {"f32_macs_per_sm_cycle", 64, published, kVoltaPaper},
                       {"f16_macs_per_sm_cycle", 512, derived, "8 tensor cores of 64 MACs"},
                       {"int8_macs_per_sm_cycle", 256, assumed, "dp4a: 4 MACs on each of 64 lanes"},
                       {"l2_mib", 6, published, kVoltaPaper},
                       {"l2_bandwidth_gb_s", 2155, published,
                        "measured by Jia et al., arXiv:1804.06826"},
                       {"memory_gib", 32, published, kVoltaPaper},
                       {"memory_bandwidth_gb_s", 900, published, kVoltaPaper},
                       {"host_bandwidth_gb_s", 16, derived, "PCIe 3.0 x16"},
                       {"link_bandwidth_gb_s", 150, published, kVoltaPaper},
                       {"process_nm", 12, published, kVoltaPaper},
                       {"dram_pj_per_byte", kHbm2PjPerByte, published, kDramStudy},
                       {"tdp_w", 300, published, kVoltaPaper}}},
          v100_fit(), {Generation::volta, {DType::f16}, kV100Core}),

      entry({.name = "t4",
             .description = "NVIDIA T4, at a boost clock that its 70 W may not sustain",
             .year = 2018,
             .native_dtype = DType::f16,
             .figures = {{"clock_mhz", 1590, published, kListings},
                         {"sms", 40, derived, "2560 lanes, 64 in each"},
                         {"f64_macs_per_sm_cycle", 2, assumed, kUnconfirmed},
                         {"f32_macs_per_sm_cycle", 64, published, kListings},
                         {"f16_macs_per_sm_cycle", 512, assumed,
                          "as v100; it gives the rated 65 TFLOP/s"},
                         {"int8_macs_per_sm_cycle", 1024, assumed, "it gives the rated 130 TOP/s"},
                         {"l2_mib", 4, assumed, kUnconfirmed},
                         {"l2_bandwidth_gb_s", 1120, assumed, kLikeV100},
                         {"memory_gib", 16, published, kListings},
                         {"memory_bandwidth_gb_s", 320, published, kListings},
                         {"host_bandwidth_gb_s", 16, derived, "PCIe 3.0 x16"},
                         {"process_nm", 12, published, kListings},
                         {"dram_pj_per_byte", 52, derived, kGddr6},
                         {"tdp_w", 70, published, kListings}}},
            {borrowed(v100_fit().figures, "v100")}, {Generation::volta, {DType::f16, DType::int8}}),

      entry(
          {.name = "a100",
           .description = "NVIDIA A100 SXM4, 80 GB",
           .year = 2020,
           .native_dtype = DType::bf16,
           .figures = {{"clock_mhz", 1410, published, kAmperePaper},
                       {"sms", 108, published, kAmperePaper},
                       {"f64_macs_per_sm_cycle", 64, derived, "19.5 TFLOP/s on tensor cores"},
                       {"f32_macs_per_sm_cycle", 64, published, kAmperePaper},
                       {"f16_macs_per_sm_cycle", 1024, derived, "312 TFLOP/s"},
                       {"bf16_macs_per_sm_cycle", 1024, derived, "312 TFLOP/s"},
                       {"int8_macs_per_sm_cycle", 2048, derived, "624 TOP/s"},
                       {"shared_memory_kib", 164, published, kAmperePaper},
                       {"l2_mib", 40, published, kAmperePaper},
                       {"l2_bandwidth_gb_s", 7219, derived, "the whitepaper's 5120 bytes a cycle"},
                       {"memory_gib", 80, published, kSystem},
                       {"memory_bandwidth_gb_s", 2039, published, kSystem},
                       {"host_bandwidth_gb_s", 32, derived, "PCIe 4.0 x16"},
                       {"link_bandwidth_gb_s", 300, published, kAmperePaper},
                       {"process_nm", 7, assumed, kUnconfirmed},
                       {"dram_pj_per_byte", kHbm2PjPerByte, assumed, kLikeHbm2},
                       {"tdp_w", 400, published, kAmperePaper}}},
          a100_fit(),
          {Generation::ampere, {DType::f64, DType::f16, DType::bf16, DType::int8}, kA100Core}),

      entry({.name = "l4",
             .description = "NVIDIA L4, at a boost clock that its 72 W may not sustain",
             .year = 2023,
             .native_dtype = DType::bf16,
             .figures = {{"clock_mhz", 2040, published, kListings},
                         {"sms", 58, derived, "7424 lanes, 128 in each"},
                         {"f64_macs_per_sm_cycle", 2, published, kListings},
                         {"f32_macs_per_sm_cycle", 128, derived, "30.3 TFLOP/s"},
                         {"f16_macs_per_sm_cycle", 512, derived, "242 TFLOP/s with sparsity"},
                         {"bf16_macs_per_sm_cycle", 512, derived, "as f16"},
                         {"int8_macs_per_sm_cycle", 1024, derived, "485 TOP/s with sparsity"},
                         {"shared_memory_kib", 100, assumed, kUnconfirmed},
                         {"l2_mib", 48, published, kListings},
                         {"l2_bandwidth_gb_s", 2080, assumed, kLikeV100},
                         {"memory_gib", 24, published, kListings},
                         {"memory_bandwidth_gb_s", 300, published, kListings},
                         {"host_bandwidth_gb_s", 32, derived, "PCIe 4.0 x16"},
                         {"process_nm", 5, published, kListings},
                         {"dram_pj_per_byte", 52, derived, kGddr6},
                         {"tdp_w", 72, published, kListings}}},
            {borrowed(a100_fit().figures, "a100")},
            {Generation::ampere, {DType::f16, DType::bf16, DType::int8}}),

      hopper({.name = "h100",
              .description = "NVIDIA H100 SXM, 80 GB",
              .year = 2022,
              .figures = {{"memory_gib", 80, published, kHopperPaper},
                          {"memory_bandwidth_gb_s", 3352, published, kHopperPaper}}},
             h100_fit()),

      hopper({.name = "h200",
              .description = "NVIDIA H200 SXM, 141 GB",
              .year = 2024,
              .figures = {{"memory_gib", 141, published, kSystem},
                          {"memory_bandwidth_gb_s", 4800, published, kSystem}}},
             {borrowed(h100_fit().figures, "h100")}),
  };
}

}  // namespace ridgebench::analytic
