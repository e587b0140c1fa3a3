#pragma once
#include <map>
#include <optional>
#include <vector>

#include "backends/analytic/gpu_libraries.hpp"
#include "backends/analytic/tensor_core.hpp"

// The files of the families "gpu" and "cpu", as the models see them. A member is named after its
// key, and families.cpp says what each means.
namespace ridgebench::analytic {

/// What differs between the kernels for plain formats and those for formats with scales.
struct GemmTuning {
  double efficiency = 1;
  double read_bytes_per_cycle = 0;
  double write_bytes_per_cycle = 0;
  double bandwidth_efficiency = 1;
  double overlap_exponent = 1;
  double slice_ns = 0;
  double tile_us = 0;
  double row_ns = 0;
};

struct GpuChip {
  Generation generation = Generation::pascal;
  std::vector<DType> tensor_dtypes;
  std::optional<TensorCore> tensor_core_arithmetic;
  double clock_mhz = 0;
  double f32_f64_clock_ratio = 1;
  Count sms = 0;
  std::map<DType, double> macs_per_sm_cycle;
  double shared_memory_kib = 0;
  double l2_mib = 0;
  double l2_bandwidth_gb_s = 0;
  double memory_bandwidth_gb_s = 0;

  double launch_us = 0;
  double compute_efficiency = 1;
  double fma_efficiency = 1;
  double bandwidth_efficiency = 1;
  double overlap_exponent = 1;
  double sm_read_bytes_per_cycle = 0;
  double sm_write_bytes_per_cycle = 0;
  double l2_usable_share = 1;
  double l2_latency_us = 0;
  double dram_latency_us = 0;
  double slice_ns = 0;
  double conv_fetch_us = 0;
  double recurrent_step_us = 0;
  double recurrent_slow_steps = 0;
  double recurrent_setup_us = 0;
  std::map<DType, GemmTuning> scaled;  ///< For fp8 and the fp4 formats.

  double attention_block_kib = 0;
  double attention_bandwidth_efficiency = 1;
  double attention_efficiency = 1;
  double softmax_cycles_per_score = 0;
  double attention_read_bytes_per_cycle = 0;
  double attention_write_bytes_per_cycle = 0;
  double attention_tile_us = 0;
  double attention_merge_us = 0;
  double attention_overlap_exponent = 1;

  double moe_efficiency = 1;
  double moe_bandwidth_efficiency = 1;
  double moe_tile_us = 0;
  double moe_write_bytes_per_cycle = 0;
  double gather_bytes_per_cycle = 0;
  double moe_overlap_exponent = 1;
};

struct CpuChip {
  bool amx = false;           ///< Matrix tiles for bf16 and int8.
  bool inclusive_l3 = false;  ///< L3 repeats what the L2s hold, so their sizes do not add.
  double clock_mhz = 0;
  Count cores = 0;
  Count vector_bytes = 0;
  std::map<DType, double> macs_per_core_cycle;
  double l2_kib = 0;
  double l3_mib = 0;
  double memory_bandwidth_gb_s = 0;

  double l2_bytes_per_core_cycle = 0;
  double l3_bytes_per_core_cycle = 0;
  double compute_efficiency = 1;
  double amx_efficiency = 1;
  double bandwidth_efficiency = 1;
  double fork_join_us = 0;
};

}  // namespace ridgebench::analytic
