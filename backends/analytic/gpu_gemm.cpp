#include <algorithm>
#include <limits>

#include "backends/analytic/gpu_model.hpp"

namespace ridgebench::analytic {
namespace {

constexpr double kSumsPerSm = 256 * 128;   // In f32, half of an SM's registers.
constexpr double kMostResidentBlocks = 4;  // Blocks of 256 threads, with 64 registers each.

}  // namespace

/// Tries every tile and split of k on one product. Small tiles waste less on edges and fill more
/// SMs, but read more for each MAC.
class GpuModel::TileSearch {
 public:
  TileSearch(const GpuModel& gpu, const GemmKernel& product, DType dtype)
      : gpu_(gpu),
        product_(product),
        operand_bytes_per_mac_(format_of(dtype).bytes_per_element() *
                               (gpu.on_tensor_cores(dtype) ? 2 / kWarpTileSide : 3)),
        start_s_(gpu.start_s(product.operands) + gpu.vector_s(product.fused_ops, dtype)),
        once_from_dram_(gpu.dram_bytes(product.operands)) {
    set_ = kernel_set(gpu.chip_.generation, product, dtype, gpu.on_tensor_cores(dtype));
    const GpuChip& chip = gpu.chip_;
    const auto scaled = chip.scaled.find(dtype);
    tuning_ = scaled != chip.scaled.end()
                  ? scaled->second
                  : GemmTuning{chip.compute_efficiency,       chip.sm_read_bytes_per_cycle,
                               chip.sm_write_bytes_per_cycle, chip.bandwidth_efficiency,
                               chip.overlap_exponent,         chip.slice_ns};
    sm_macs_per_s_ = gpu.sm_macs_per_s(dtype, tuning_.efficiency);
    read_byte_s_ = gpu.cycles_s(1 / tuning_.read_bytes_per_cycle);
    write_byte_s_ = gpu.cycles_s(1 / tuning_.write_bytes_per_cycle);
    if (product.role == Role::gemm && product.batch == 1)
      start_s_ += product.m * tuning_.row_ns * 1e-9;
    widen_s_ = gpu.widen_s(product.widths, dtype);
    depth_ = product.taps * padded(product.k, set_.channel_step);

    const TensorTraffic& a = product.operands.input;
    const TensorTraffic& b = product.operands.weights;
    const double missed =
        (a.bytes * gpu.missing(a) + b.bytes * gpu.missing(b)) / (a.bytes + b.bytes);
    fetch_s_ = gpu.l2_latency_s_ + missed * gpu.dram_latency_s_;
    if (is_conv(product.role)) fetch_s_ += chip.conv_fetch_us * 1e-6;
    const double smaller = std::min(a.bytes, b.bytes) / product.batch;
    evicted_ = gpu.missing({smaller, 2 * smaller});  // As much of the other passes meanwhile.
  }

  [[nodiscard]] Cost best() {
    for (const Tile& tile : set_.tiles) consider(tile);
    return best_;
  }

 private:
  /// Where even the smaller operand is evicted, each wave fetches the panels of its own outputs.
  [[nodiscard]] double dram_bytes(const Tile& tile) const {
    const GemmKernel& p = product_;
    const double wave = gpu_.sms_ * (set_.square_waves ? 1 : 2);
    const double across =
        std::min(pieces(p.n, tile.columns), set_.square_waves ? std::sqrt(wave) : wave);
    const double down = std::min(pieces(p.m, tile.rows), wave / across);
    const double panels =
        p.batch * p.m * p.n * depth_ *
        (p.widths.input / (across * tile.columns) + p.widths.weights / (down * tile.rows));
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

  [[nodiscard]] double overlapped(double one, double other) const {
    return overlap(one, other, tuning_.overlap_exponent);
  }

  void consider(const Tile& tile) {
    const GemmKernel& p = product_;
    const double down = padded(pieces(p.m, tile.rows), set_.row_tile_step);
    const double across = pieces(p.n, tile.columns);
    const double tiles = p.batch * down * across;
    const double slice_macs = tile.rows * tile.columns * set_.slice;
    const double multiply_s = slice_macs / sm_macs_per_s_ + tile.columns * set_.slice * widen_s_;
    const double read_s = std::max(slice_bytes(tile) * read_byte_s_, tuning_.slice_ns * 1e-9);
    const double write_s =
        std::min(tile.rows, p.m) * std::min(tile.columns, p.n) * p.widths.output * write_byte_s_ +
        tuning_.tile_us * 1e-6;
    const double staged =
        p.batch * depth_ * (p.m * across * p.widths.input + p.n * down * p.widths.weights);
    // What comes from DRAM passes through L2 as it arrives, so the slower of the two sets the pace.
    const double l2_bytes =
        std::max(p.operands.bytes(), staged / set_.cluster_side + p.operands.output.bytes);
    const double from_dram = dram_bytes(tile);
    const double dram_s = gpu_.dram_s(from_dram, tuning_.bandwidth_efficiency);
    const double memory_s = std::max(gpu_.l2_s(l2_bytes), dram_s);

    for (int count = 1; count <= set_.most_splits; count += count < 16 ? 1 : count / 4) {
      const double splits = count;
      // Each part writes f32 sums, which a second kernel reads and adds.
      const double partials = count == 1 ? 0 : splits * p.batch * p.m * p.n * 2 * sizeof(float);
      const double fixed_s = start_s_ + (count == 1 ? 0 : gpu_.launch_s() + gpu_.l2_s(partials));
      if (fixed_s + memory_s >= best_.seconds) return;

      const double waves = pieces(tiles * splits, gpu_.sms_);
      const double slices = pieces(depth_ / splits, set_.slice);
      const double least_s = waves * (slices * std::max(multiply_s, read_s) + write_s);
      if (fixed_s + least_s < best_.seconds) {
        const double busy_s = waves * (slices * overlapped(multiply_s, read_s) + write_s);
        const double waiting_s = serial_fetches(tile, waves, slices) * fetch_s_;
        const double seconds = fixed_s + overlapped(overlapped(busy_s, waiting_s), memory_s);
        if (seconds < best_.seconds) {
          const double macs = tiles * splits * slices * slice_macs;
          best_ = {.seconds = seconds,
                   .kernels = count == 1 ? 1.0 : 2.0,
                   .dram_s = dram_s,
                   .activity = {.macs = macs,
                                .vector_ops = p.fused_ops + (splits - 1) * p.batch * p.m * p.n,
                                .buffer_bytes = staged + macs * operand_bytes_per_mac_,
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
  /// A tensor core shares its operands among a warp's tile. A plain lane reads three registers.
  double operand_bytes_per_mac_;
  double start_s_;
  double once_from_dram_;
  KernelSet set_;
  GemmTuning tuning_;
  double sm_macs_per_s_;
  double read_byte_s_;
  double write_byte_s_;
  double widen_s_;
  double depth_;
  double fetch_s_;
  double evicted_;
  Cost best_{.seconds = std::numeric_limits<double>::infinity()};
};

Cost GpuModel::gemm(const GemmKernel& product, DType dtype) const {
  return TileSearch(*this, product, dtype).best();
}

}  // namespace ridgebench::analytic
