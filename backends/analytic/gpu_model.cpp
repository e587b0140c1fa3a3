#include "backends/analytic/gpu_model.hpp"

#include <algorithm>
#include <limits>

namespace ridgebench::analytic {
namespace {

constexpr double kSectorBytes = 32;
constexpr double kSumsPerSm = 256 * 128;   // In f32, half of an SM's registers.
constexpr double kMostResidentBlocks = 4;  // Blocks of 256 threads, with 64 registers each.
constexpr double kWarpTileSide = 64;

Roofs roofs_of(const GpuChip& gpu) {
  Roofs roofs{.compute = peaks(gpu.macs_per_sm_cycle, real(gpu.sms) * gpu.clock_mhz * 1e6),
              .levels = {{"l2", {gpu.l2_bandwidth_gb_s * 1e9}, gpu.l2_mib * kMiB},
                         {"dram", {gpu.memory_bandwidth_gb_s * 1e9}}},
              .launch = {gpu.launch_us * 1e-6}};
  for (auto& [dtype, peak] : roofs.compute) {
    if (dtype == DType::f64 || dtype == DType::f32) peak.value *= gpu.f32_f64_clock_ratio;
  }
  return roofs;
}

}  // namespace

/// Tries every tile and split of k on one product. Small tiles waste less on edges and fill more
/// SMs, but read more for each MAC.
class GpuModel::TileSearch {
 public:
  TileSearch(const GpuModel& gpu, const GemmKernel& product, DType dtype)
      : gpu_(gpu),
        product_(product),
        width_(format_of(dtype).bytes_per_element()),
        start_s_(gpu.start_s(product.operands) + gpu.vector_s(product.fused_ops, dtype)),
        once_from_dram_(gpu.dram_bytes(product.operands)) {
    const bool tensor = std::ranges::count(gpu.chip_.tensor_dtypes, dtype) > 0;
    set_ = kernel_set(gpu.chip_.generation, product.role, dtype, tensor);
    sm_macs_per_s_ = gpu.peak_macs_per_s(dtype) / gpu.sms_ *
                     (tensor ? gpu.chip_.compute_efficiency : gpu.chip_.fma_efficiency);
    depth_ = product.taps * padded(product.k, set_.channel_step);

    const TensorTraffic& a = product.operands.input;
    const TensorTraffic& b = product.operands.weights;
    const double missed =
        (a.bytes * gpu.missing(a) + b.bytes * gpu.missing(b)) / (a.bytes + b.bytes);
    fetch_s_ = gpu.l2_latency_s_ + missed * gpu.dram_latency_s_;
    const double smaller = std::min(a.bytes, b.bytes) / product.batch;
    evicted_ = gpu.missing({smaller, smaller});
  }

  [[nodiscard]] Cost best() {
    for (const Tile& tile : set_.tiles) consider(tile);
    return best_;
  }

 private:
  /// Where even the smaller operand is evicted, each wave fetches the panels of its own square of
  /// outputs.
  [[nodiscard]] double dram_bytes(const Tile& tile) const {
    const GemmKernel& p = product_;
    const double side = std::sqrt(gpu_.sms_ * tile.rows * tile.columns);
    const double panels = p.batch * p.m * p.n * depth_ * (p.widths.input + p.widths.weights) / side;
    const double again = panels - p.operands.input.bytes - p.operands.weights.bytes;
    return once_from_dram_ + evicted_ * std::max(0.0, again);
  }

  /// Fetches that one SM must wait for in turn. Through registers, each resident block has one
  /// slice on its way; asynchronous copies fill all of shared memory but the slice in use.
  [[nodiscard]] double serial_fetches(const Tile& tile, double waves, double slices) const {
    if (gpu_.chip_.generation < Generation::ampere) {
      const double fit = std::floor(kSumsPerSm / (tile.rows * tile.columns));
      return pieces(waves, std::min(fit, kMostResidentBlocks)) * slices;
    }
    const double stages = std::floor(gpu_.shared_bytes_ / slice_bytes(tile));
    return waves * slices / std::max(1.0, stages - 1);
  }

  [[nodiscard]] double slice_bytes(const Tile& tile) const {
    return (tile.rows * product_.widths.input + tile.columns * product_.widths.weights) *
           set_.slice;
  }

  void consider(const Tile& tile) {
    const GemmKernel& p = product_;
    const double down = pieces(p.m, tile.rows);
    const double across = pieces(p.n, tile.columns);
    const double tiles = p.batch * down * across;
    const double slice_macs = tile.rows * tile.columns * set_.slice;
    const double multiply_s = slice_macs / sm_macs_per_s_;
    const double read_s = slice_bytes(tile) / gpu_.sm_read_bytes_per_s_;
    const double write_s = std::min(tile.rows, p.m) * std::min(tile.columns, p.n) *
                           p.widths.output / gpu_.sm_write_bytes_per_s_;
    const double staged =
        p.batch * depth_ * (p.m * across * p.widths.input + p.n * down * p.widths.weights);
    const double l2_bytes =
        std::max(p.operands.bytes(), staged / set_.cluster_side + p.operands.output.bytes);
    const double from_dram = dram_bytes(tile);
    const double memory_s = gpu_.memory_s(l2_bytes, from_dram);

    for (int count = 1; count <= set_.most_splits; ++count) {
      const double splits = count;
      // Each part writes f32 sums, which a second kernel reads and adds.
      const double partials = count == 1 ? 0 : splits * p.batch * p.m * p.n * 2 * sizeof(float);
      const double fixed_s =
          start_s_ + (count == 1 ? 0 : gpu_.launch_s() + gpu_.memory_s(partials, 0));
      if (fixed_s + memory_s >= best_.seconds) return;

      const double waves = pieces(tiles * splits, gpu_.sms_);
      const double slices = pieces(depth_ / splits, set_.slice);
      const double least_s = waves * (slices * std::max(multiply_s, read_s) + write_s);
      if (fixed_s + least_s < best_.seconds) {
        const double busy_s = waves * (slices * gpu_.overlapped(multiply_s, read_s) + write_s);
        const double waiting_s = serial_fetches(tile, waves, slices) * fetch_s_;
        const double seconds =
            fixed_s + gpu_.overlapped(gpu_.overlapped(busy_s, waiting_s), memory_s);
        if (seconds < best_.seconds) {
          const double macs = tiles * splits * slices * slice_macs;
          best_ = {.seconds = seconds,
                   .kernels = count == 1 ? 1.0 : 2.0,
                   .activity = {.macs = macs,
                                .vector_ops = p.fused_ops + (splits - 1) * p.batch * p.m * p.n,
                                .buffer_bytes = staged + macs * 2 * width_ / kWarpTileSide,
                                .cache_bytes = l2_bytes + partials,
                                .dram_bytes = from_dram},
                   .tiling = {tile.rows, tile.columns, splits, waves}};
        }
      }
      // A split is for SMs that would have room to spare.
      if (slices == 1 || tiles * splits > kMostResidentBlocks * gpu_.sms_) return;
    }
  }

  const GpuModel& gpu_;
  const GemmKernel& product_;
  double width_;  ///< Bytes of an element in registers, where it has the arithmetic's format.
  double start_s_;
  double once_from_dram_;
  KernelSet set_;
  double sm_macs_per_s_;
  double depth_;
  double fetch_s_;
  double evicted_;
  Cost best_{.seconds = std::numeric_limits<double>::infinity()};
};

GpuModel::GpuModel(Device device, const GpuChip& gpu)
    : Model(std::move(device), roofs_of(gpu), gpu.tensor_core_arithmetic),
      chip_(gpu),
      library_{.line_bytes = kSectorBytes,
               .winograd = true,
               .recurrent_setup_s = gpu.recurrent_setup_us * 1e-6,
               .recurrent_step_s = gpu.recurrent_step_us * 1e-6},
      sms_(real(gpu.sms)),
      shared_bytes_(gpu.shared_memory_kib * kKiB),
      sm_read_bytes_per_s_(gpu.sm_read_bytes_per_cycle * gpu.clock_mhz * 1e6),
      sm_write_bytes_per_s_(gpu.sm_write_bytes_per_cycle * gpu.clock_mhz * 1e6),
      usable_l2_bytes_(gpu.l2_mib * kMiB * gpu.l2_usable_share),
      l2_latency_s_(gpu.l2_latency_us * 1e-6),
      dram_latency_s_(gpu.dram_latency_us * 1e-6) {
  if (chip_.overlap_exponent < 1) {
    throw InputError(concat("'overlap_exponent' must be at least 1, not ", chip_.overlap_exponent));
  }
  // Two slices of the largest tile: 256 + 128 rows of 128 bytes.
  constexpr double kLeastSharedKib = 96;
  if (chip_.generation >= Generation::ampere && shared_bytes_ < kLeastSharedKib * kKiB) {
    throw InputError(concat("'shared_memory_kib' must be at least ", kLeastSharedKib,
                            " to hold two slices of a tile, not ", shared_bytes_ / kKiB));
  }
}

Cost GpuModel::gemm(const GemmKernel& product, DType dtype) const {
  return TileSearch(*this, product, dtype).best();
}

Cost GpuModel::elementwise(const ElementwiseKernel& sweep, DType dtype) const {
  const double bytes = sweep.operands.bytes();
  const double from_dram = dram_bytes(sweep.operands);
  return {.seconds = start_s(sweep.operands) +
                     overlapped(vector_s(sweep.instructions, dtype), memory_s(bytes, from_dram)),
          .kernels = 1,
          .activity = {.vector_ops = sweep.instructions,
                       .buffer_bytes = bytes,
                       .cache_bytes = bytes,
                       .dram_bytes = from_dram}};
}

// Replacement is not strictly oldest-first, so hits fade out, from the usable size to twice that.
double GpuModel::missing(const TensorTraffic& tensor) const {
  return tensor.bytes == 0 ? 0 : std::clamp(tensor.footprint / usable_l2_bytes_ - 1, 0.0, 1.0);
}

double GpuModel::dram_bytes(const Operands& operands) const {
  double bytes = 0;
  for (const TensorTraffic& tensor : {operands.input, operands.weights, operands.output}) {
    bytes += tensor.bytes * missing(tensor);
  }
  return bytes;
}

double GpuModel::start_s(const Operands& operands) const {
  return launch_s() +
         dram_latency_s_ * std::max(missing(operands.input), missing(operands.weights));
}

// What comes from DRAM passes through L2 as it arrives, so the slower of the two sets the pace.
double GpuModel::memory_s(double l2_bytes, double dram_bytes) const {
  return std::max(l2_bytes / levels().front().bandwidth.value,
                  dram_bytes / (levels().back().bandwidth.value * chip_.bandwidth_efficiency));
}

// Outside products, narrow dtypes are widened to f32, and f64 has no tensor cores, which would
// double its rate.
double GpuModel::vector_s(double instructions, DType dtype) const {
  const DType lanes = dtype == DType::f64 ? dtype : DType::f32;
  const double tensor_gain = std::ranges::count(chip_.tensor_dtypes, lanes) > 0 ? 2 : 1;
  return instructions * tensor_gain / (peak_macs_per_s(lanes) * chip_.fma_efficiency);
}

double GpuModel::overlapped(double one, double other) const {
  const double longer = std::max(one, other);
  if (longer == 0) return 0;
  return longer * std::pow(1 + std::pow(std::min(one, other) / longer, chip_.overlap_exponent),
                           1 / chip_.overlap_exponent);
}

}  // namespace ridgebench::analytic
