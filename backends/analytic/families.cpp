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
      file.positive({"sm_read_bytes_per_cycle", "what one SM draws from L2", a100, {16, 128}});
  gpu.sm_write_bytes_per_cycle = file.positive(
      {"sm_write_bytes_per_cycle", "how fast one SM stores a finished tile", a100, {4, 64}});
  gpu.l2_usable_share = file.share(
      {"l2_usable_share", "the share of L2 that keeps data without misses", a100, {0.25, 1}});
  gpu.dram_latency_us =
      file.positive({"dram_latency_us", "what a miss adds, under load", a100, {0.1, 2}});
  gpu.fma_efficiency = file.share(
      {"fma_efficiency", "the inner loop's share of the plain lanes' peak", a100, {0.4, 1}});
  gpu.l2_latency_us = file.positive({"l2_latency_us", "the latency of a hit in L2", a100});
  gpu.recurrent_step_us =
      file.positive({"recurrent_step_us", "cuDNN's time between steps", a100, {0.1, 30}});
  gpu.recurrent_setup_us =
      file.positive({"recurrent_setup_us", "cuDNN's time for each sequence", a100, {1, 200}});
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
  read_gpu_tuning(file, gpu);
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
