#include "backends/analytic/cpu_model.hpp"
#include "backends/analytic/gpu_model.hpp"
#include "backends/family.hpp"

namespace ridgebench::analytic {
namespace {

/// The tensor cores whose rounding is known bit for bit.
enum class Arithmetic : std::uint8_t { unknown, v100, a100, h100 };
constexpr auto names(Arithmetic /*tag*/) { return std::array{"unknown", "v100", "a100", "h100"}; }
constexpr std::array<std::optional<TensorCore>, 4> kArithmetics{std::nullopt, kV100Core, kA100Core,
                                                                kH100Core};

/// `unit` is "sm" or "core".
std::map<DType, double> read_macs(ChipReader& file, const std::string& unit) {
  std::map<DType, double> macs;
  for (const DType dtype : file.dtypes()) {
    macs[dtype] = file.positive({concat(dtype, "_macs_per_", unit, "_cycle"),
                                 concat("the peak rate of dense ", dtype, " multiply-adds")});
  }
  if (!macs.contains(DType::f32))
    throw InputError("'dtypes' must hold f32, in which elementwise layers are computed");
  return macs;
}

void read_gpu_tuning(ChipReader& file, GpuChip& gpu) {
  const TunedLike a100{"a100"};
  gpu.launch_us =
      file.positive({"launch_us", "a kernel's start, and the gap to the next", a100, {1, 12}});
  if (!gpu.tensor_dtypes.empty()) {
    gpu.compute_efficiency = file.share(
        {"compute_efficiency", "the inner loop's share of the tensor cores' peak", a100, {0.4, 1}});
  }
  gpu.bandwidth_efficiency =
      file.share({"bandwidth_efficiency", "a kernel's share of DRAM's rate", a100, {0.5, 1}});
  gpu.overlap_exponent = file.positive(
      {"overlap_exponent", "1 adds compute and memory time; more overlaps them", a100, {1, 12}});
  gpu.sm_read_bytes_per_cycle =
      file.positive({"sm_read_bytes_per_cycle", "what one SM draws from L2", a100, {16, 256}});
  gpu.sm_write_bytes_per_cycle = file.positive(
      {"sm_write_bytes_per_cycle", "how fast one SM stores a finished tile", a100, {4, 64}});
  gpu.l2_usable_share = file.share(
      {"l2_usable_share", "the share of L2 that keeps data without misses", a100, {0.25, 1}});
  gpu.dram_latency_us =
      file.positive({"dram_latency_us", "what a miss adds, under load", a100, {0.1, 2}});
  gpu.fma_efficiency = file.share({"fma_efficiency",
                                   "the inner loop's share of the plain lanes' peak",
                                   TunedLike{"v100"},
                                   {0.4, 1}});
  if (gpu.generation == Generation::blackwell) {
    gpu.slice_ns = file.positive({"slice_ns",
                                  "the least time in which a slice of k passes its barriers",
                                  TunedLike{"b200"},
                                  {10, 300}});
  }
  if (gpu.generation <= Generation::volta) {
    gpu.conv_fetch_us = file.positive({"conv_fetch_us",
                                       "what a convolution's fetch adds, to look up its offsets",
                                       TunedLike{"v100"},
                                       {0.01, 2}});
  }
  gpu.l2_latency_us = file.positive({"l2_latency_us", "the latency of a hit in L2", a100});
  const TunedLike cudnn{"v100", {"launch_us"}};
  gpu.recurrent_step_us = file.positive(
      {"recurrent_step_us", "cuDNN's time between a sequence's first steps", cudnn, {0.1, 100}});
  gpu.recurrent_slow_steps = file.positive(
      {"recurrent_slow_steps", "how many steps take that time", TunedLike{"v100"}, {10, 2000}});
  gpu.recurrent_setup_us =
      file.positive({"recurrent_setup_us", "cuDNN's time for each sequence", cudnn, {1, 200}});
}

void read_scaled_tuning(ChipReader& file, GpuChip& gpu) {
  const auto read = [&](const std::string& name, const TunedLike& like) {
    return GemmTuning{
        file.share({name + "_efficiency", "as compute_efficiency, in " + name, like, {0.3, 1}}),
        file.positive({name + "_read_bytes_per_cycle",
                       "as sm_read_bytes_per_cycle, in " + name,
                       like,
                       {8, 256}}),
        file.positive({name + "_write_bytes_per_cycle",
                       "as sm_write_bytes_per_cycle, in " + name,
                       like,
                       {0.25, 64}}),
        file.share({name + "_bandwidth_efficiency",
                    "as bandwidth_efficiency, in " + name,
                    like,
                    {0.5, 1}}),
        file.positive(
            {name + "_overlap_exponent", "as overlap_exponent, in " + name, like, {1, 12}}),
        file.positive(
            {name + "_slice_ns", "the least time of a slice of k, in " + name, like, {10, 1000}}),
        file.positive(
            {name + "_tile_us", "the start and end of a tile, in " + name, like, {0.01, 10}}),
        file.positive({name + "_row_ns",
                       "what each row of a linear layer's input adds for its scale, in " + name,
                       like,
                       {0.01, 20}})};
  };
  const auto has = [&](DType dtype) { return gpu.macs_per_sm_cycle.contains(dtype); };
  if (has(DType::fp8)) {
    gpu.scaled[DType::fp8] = read("fp8", {"h100"});
  }
  if (has(DType::nvfp4) || has(DType::mxfp4))
    gpu.scaled[DType::nvfp4] = gpu.scaled[DType::mxfp4] = read("fp4", {"b200"});
}

void read_attention_tuning(ChipReader& file, GpuChip& gpu) {
  const TunedLike a100{"a100"};
  gpu.attention_block_kib =
      file.positive({"attention_block_kib", "the keys that attention stages at a time", a100});
  gpu.attention_bandwidth_efficiency = file.share(
      {"attention_bandwidth_efficiency", "attention's share of DRAM's rate", a100, {0.5, 1}});
  if (!gpu.tensor_dtypes.empty()) {
    gpu.attention_efficiency = file.share(
        {"attention_efficiency", "attention's share of the tensor cores' peak", a100, {0.3, 1}});
  }
  gpu.softmax_cycles_per_score = file.positive(
      {"softmax_cycles_per_score", "one SM's time for the softmax", a100, {0.01, 0.5}});
  gpu.attention_read_bytes_per_cycle = file.positive({"attention_read_bytes_per_cycle",
                                                      "how fast one SM fetches keys and values",
                                                      a100,
                                                      {4, 128}});
  gpu.attention_write_bytes_per_cycle =
      file.positive({"attention_write_bytes_per_cycle",
                     "how fast one SM moves queries in and results out",
                     a100,
                     {4, 256}});
  gpu.attention_tile_us = file.positive(
      {"attention_tile_us", "the start and end of a tile of queries", a100, {0.1, 10}});
  gpu.attention_merge_us =
      file.positive({"attention_merge_us", "the kernel that merges split keys", a100, {1, 20}});
  gpu.attention_overlap_exponent = file.positive(
      {"attention_overlap_exponent", "as overlap_exponent, for attention", a100, {1, 12}});
}

void read_moe_tuning(ChipReader& file, GpuChip& gpu) {
  const TunedLike a100{"a100"};
  if (!gpu.tensor_dtypes.empty()) {
    gpu.moe_efficiency = file.share(
        {"moe_efficiency", "a grouped product's share of the tensor cores' peak", a100, {0.3, 1}});
  }
  gpu.moe_bandwidth_efficiency = file.share(
      {"moe_bandwidth_efficiency", "a grouped product's share of DRAM's rate", a100, {0.5, 1}});
  gpu.moe_tile_us = file.positive(
      {"moe_tile_us", "the start and end of a grouped product's tile", a100, {0.02, 2}});
  gpu.moe_write_bytes_per_cycle = file.positive(
      {"moe_write_bytes_per_cycle", "how fast one SM scatters a finished tile", a100, {4, 256}});
  gpu.gather_bytes_per_cycle = file.positive(
      {"gather_bytes_per_cycle", "how fast one SM gathers rows that L2 lacks", a100, {4, 256}});
  gpu.moe_overlap_exponent = file.positive(
      {"moe_overlap_exponent", "as overlap_exponent, for a grouped product", a100, {1, 12}});
}

// `Cluster` reads these from the device.
void read_link_tuning(ChipReader& file) {
  const TunedLike a100{"a100"};
  file.positive({"collective_launch_us", "the start and end of an all-reduce", a100, {1, 20}});
  file.positive({"link_latency_us", "one hop between chips", a100, {0.2, 5}});
  file.share({"link_efficiency", "a large message's share of the links' rate", a100, {0.3, 1}});
  file.positive({"link_handshake_us", "what the protocol for large messages adds", a100, {2, 100}});
  file.share({"low_latency_link_efficiency",
              "a small message's share of the links' rate",
              a100,
              {0.1, 1}});
  file.optional({"switch_reduction_efficiency",
                 "the share of the links' rate at which the switch sums",
                 a100,
                 {0.3, 1}},
                ParameterKind::share);
  file.optional({"pcie_sharing_exponent",
                 "how fast a card's share of PCIe falls with the number of cards",
                 a100,
                 {0.2, 3}});
}

BackendFactory read_gpu(ChipReader& file) {
  GpuChip gpu;
  gpu.generation = file.choice<Generation>("generation");
  gpu.clock_mhz = file.positive({"clock_mhz", "the clock of the SMs"});
  gpu.f32_f64_clock_ratio =
      file.optional({"f32_f64_clock_ratio", "where f32 and f64 are rated at another clock"})
          .value_or(1);
  gpu.sms = file.count({"sms", "streaming multiprocessors"});
  gpu.macs_per_sm_cycle = read_macs(file, "sm");
  gpu.tensor_dtypes = file.some_dtypes("tensor_dtypes");
  gpu.tensor_core_arithmetic = kArithmetics.at(static_cast<std::size_t>(
      file.choice<Arithmetic>("tensor_core_arithmetic", Arithmetic::unknown)));
  if (gpu.generation >= Generation::ampere)
    gpu.shared_memory_kib = file.positive({"shared_memory_kib", "the shared memory of one SM"});
  gpu.l2_mib = file.positive({"l2_mib", "the capacity of L2"});
  gpu.l2_bandwidth_gb_s = file.positive({"l2_bandwidth_gb_s", "what all SMs together get from L2"});
  file.positive({"memory_gib", "the capacity of DRAM"});
  gpu.memory_bandwidth_gb_s = file.positive({"memory_bandwidth_gb_s", "the peak rate of DRAM"});
  file.optional({"busy_w",
                 "what a large product would draw at the full clock",
                 TunedLike{"a100", {"sms", "clock_mhz"}},
                 {40, 3000}});
  file.share({"streaming_power_share",
              "the share of its control power that it draws while only DRAM is busy",
              TunedLike{"a100"},
              {0.05, 1}});
  read_gpu_tuning(file, gpu);
  read_scaled_tuning(file, gpu);
  read_attention_tuning(file, gpu);
  read_moe_tuning(file, gpu);
  read_link_tuning(file);
  return [gpu](Device device) { return std::make_unique<GpuModel>(std::move(device), gpu); };
}

BackendFactory read_cpu(ChipReader& file) {
  CpuChip cpu;
  cpu.amx = file.flag("amx");
  cpu.inclusive_l3 = file.flag("inclusive_l3");
  cpu.clock_mhz = file.positive({"clock_mhz", "the clock with all cores busy"});
  cpu.cores = file.count({"cores", "physical cores"});
  cpu.vector_bytes = file.count({"vector_bytes", "the width of a SIMD register"});
  cpu.macs_per_core_cycle = read_macs(file, "core");
  cpu.l2_kib = file.positive({"l2_kib", "the L2 of one core"});
  cpu.l3_mib = file.positive({"l3_mib", "the L3 that all cores share"});
  file.positive({"memory_gib", "the capacity of DRAM"});
  cpu.memory_bandwidth_gb_s = file.positive({"memory_bandwidth_gb_s", "the peak rate of DRAM"});

  // No CPU has been fitted to timings, so these defaults are assumptions.
  if (cpu.amx) {
    cpu.amx_efficiency = file.share(
        {"amx_efficiency", "loading tiles from L2 holds the unit back", Default{0.6}, {0.2, 1}});
  }
  cpu.l2_bytes_per_core_cycle =
      file.positive({"l2_bytes_per_core_cycle", "what a core sustains", Default{48}, {8, 64}});
  cpu.l3_bytes_per_core_cycle = file.positive(
      {"l3_bytes_per_core_cycle", "what a core sustains beside the others", Default{8}, {2, 32}});
  cpu.compute_efficiency = file.share({"compute_efficiency",
                                       "a tuned library's share of the vector peak",
                                       Default{0.85},
                                       {0.3, 1}});
  cpu.bandwidth_efficiency = file.share(
      {"bandwidth_efficiency", "a streaming loop's share of the peak", Default{0.8}, {0.3, 1}});
  cpu.fork_join_us =
      file.positive({"fork_join_us", "an OpenMP loop's start and barrier", Default{3}, {0.5, 30}});
  file.positive(
      {"dram_pj_per_byte", "the energy to move a byte to or from DRAM",
       Default{162.5, Basis::derived, "DDR3/4: 1300 pJ for 64 bits (Jouppi et al., ISCA 2021)"}});
  return [cpu](Device device) { return std::make_unique<CpuModel>(std::move(device), cpu); };
}

}  // namespace

std::vector<ChipFamily> families() {
  return {{"gpu", Provenance::modelled, Chip::gpu, read_gpu, PowerScope::board},
          {"cpu", Provenance::modelled, Chip::cpu, read_cpu}};
}

}  // namespace ridgebench::analytic
