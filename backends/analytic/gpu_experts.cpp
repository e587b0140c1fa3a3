// A grouped product as vLLM's fused_moe kernel runs it: each expert's rows are padded to whole
// tiles, and gathered from wherever their tokens lie.
#include <algorithm>

#include "backends/analytic/gpu_model.hpp"

namespace ridgebench::analytic {
namespace {

// The kernel's default configuration.
constexpr Tile kTileForFewTokens{16, 32};
constexpr Tile kTileForManyTokens{64, 64};
constexpr double kRowTilesSharingWeights = 8;

}  // namespace

Cost GpuModel::grouped_gemm(const GroupedGemmKernel& kernel, DType dtype) const {
  const auto& [groups, few_tokens, n, k, operands, widths] = kernel;
  const Tile tile = few_tokens ? kTileForFewTokens : kTileForManyTokens;
  double experts = 0;
  double row_tiles = 0;
  for (const Moe::Group& group : groups) {
    experts += real(group.experts);
    row_tiles += real(group.experts) * pieces(real(group.rows), tile.rows);
  }
  const double tiles = row_tiles * pieces(n, tile.columns);
  const double tile_macs = tile.rows * tile.columns * k;
  const double row_bytes = tile.rows * k * widths.input;

  // A gathered row is any of the input's, so L2 holds it as often as it holds a random byte.
  const double missed = std::max(0.0, 1 - levels().front().capacity_bytes / operands.input.bytes);
  const double tile_s =
      tile_macs / sm_macs_per_s(dtype, chip_.moe_efficiency) + chip_.moe_tile_us * 1e-6 +
      tile.columns * k * widen_s(widths, dtype) / 2 +
      cycles_s(row_bytes * missed / chip_.gather_bytes_per_cycle +
               tile.rows * tile.columns * widths.output / chip_.moe_write_bytes_per_cycle);

  const double matrix = operands.weights.bytes / experts;
  const double from_dram = dram_bytes(operands) + (row_tiles - experts) / kRowTilesSharingWeights *
                                                      matrix * missing({matrix, matrix});
  const double memory_s = dram_s(from_dram, chip_.moe_bandwidth_efficiency);
  const double staged = tiles * (row_bytes + tile.columns * k * widths.weights);
  const double waves = pieces(tiles, sms_);
  return {
      .seconds = start_s(operands) + overlap(waves * tile_s, memory_s, chip_.moe_overlap_exponent),
      .kernels = 1,
      .dram_s = memory_s,
      .activity = {.macs = tiles * tile_macs,
                   .buffer_bytes = 2 * staged,
                   .cache_bytes = staged + operands.output.bytes,
                   .dram_bytes = from_dram},
      .tiling = {.rows = tile.rows, .columns = tile.columns, .waves = waves}};
}

}  // namespace ridgebench::analytic
