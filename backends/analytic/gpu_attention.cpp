// FlashAttention: a thread block keeps a tile of queries, and passes it over the blocks of keys and
// values that its mask lets through.
#include <algorithm>
#include <limits>

#include "backends/analytic/gpu_model.hpp"
#include "backends/analytic/key_blocks.hpp"

namespace ridgebench::analytic {
namespace {

constexpr double kHeadStep = 32;       // Kernels exist for these multiples of the head's width.
constexpr double kSoftmaxOverlap = 2;  // Warps take turns at the tensor cores and the exponentials.
constexpr double kLoadOverlap = 3;

/// The time of tiles on the SMs. Equal tiles run in waves. Unequal ones fill the gaps, but unless
/// they are sorted one of the longest may start last.
double makespan(double tiles, double sms, double mean_s, double longest_s, bool sorted) {
  const double in_waves = pieces(tiles, sms) * longest_s;
  if (mean_s >= longest_s) return in_waves;
  return std::clamp(tiles / sms * mean_s + (sorted ? 0 : longest_s - mean_s), longest_s, in_waves);
}

}  // namespace

Cost GpuModel::attention(const AttentionKernel& kernel, DType dtype) const {
  const auto& [layer, operands, widths] = kernel;
  const double dim = real(layer.dim);
  const double head = padded(dim, kHeadStep);
  const AttentionTile tile =
      attention_tile(chip_.generation, layer,
                     chip_.attention_block_kib * kKiB / (head * format_of(dtype).bits / 8));
  const double rows = real(layer.q) * tile.heads;
  const double tiles = real(layer.batch * layer.heads) / tile.heads * pieces(rows, tile.rows);
  const KeyBlocks blocks = key_blocks(layer, tile.rows / tile.heads, tile.keys);

  const double scores = tile.rows * tile.keys;
  const double loaded = std::min(tile.keys, real(layer.keys_read())) * 2 * dim;
  const double multiply_s = scores * 2 * head / sm_macs_per_s(dtype, chip_.attention_efficiency) +
                            loaded * widen_s(widths, dtype) / 2;
  const double step_s = overlap(
      overlap(multiply_s, cycles_s(scores * chip_.softmax_cycles_per_score), kSoftmaxOverlap),
      cycles_s(loaded * widths.weights / chip_.attention_read_bytes_per_cycle), kLoadOverlap);
  const double ends_s = chip_.attention_tile_us * 1e-6 +
                        cycles_s(std::min(tile.rows, rows) * dim * (widths.input + widths.output) /
                                 chip_.attention_write_bytes_per_cycle);

  const double from_dram = dram_bytes(operands);
  const double memory_s = dram_s(from_dram, chip_.attention_bandwidth_efficiency);
  const double outputs = real(layer.batch * layer.heads * layer.q) * dim;
  Cost best{.seconds = std::numeric_limits<double>::infinity()};
  for (int count = 1; count <= tile.most_splits; count += 1 + count / 4) {
    const double splits = count;
    // Each part writes f32 sums, which a second kernel reads and merges.
    const double partials = count == 1 ? 0 : splits * outputs * 2 * sizeof(float);
    const double merge_s = count == 1 ? 0 : chip_.attention_merge_us * 1e-6 + l2_s(partials);
    const double longest = pieces(blocks.most, splits);
    const double mean = longest * blocks.mean / blocks.most;
    const double busy_s = makespan(tiles * splits, sms_, ends_s + mean * step_s,
                                   ends_s + longest * step_s, tile.longest_first);
    const double steps = tiles * blocks.mean;
    const double l2_bytes =
        steps * loaded * widths.weights + operands.input.bytes + operands.output.bytes;
    const double macs = steps * scores * 2 * head;
    best =
        faster(best, {.seconds = start_s(operands) + merge_s +
                                 overlap(busy_s, memory_s, chip_.attention_overlap_exponent),
                      .kernels = count == 1 ? 1.0 : 2.0,
                      .dram_s = memory_s,
                      .activity = {.macs = macs,
                                   .vector_ops = kSoftmaxOps * steps * scores,
                                   .buffer_bytes = l2_bytes + macs * widths.input / kWarpTileSide,
                                   .cache_bytes = l2_bytes + partials,
                                   .dram_bytes = from_dram},
                      .tiling = {tile.rows, tile.keys, splits, pieces(tiles * splits, sms_)}});
    // A split is for SMs that would have room to spare.
    if (longest == 1 || tiles >= 2 * sms_) break;
  }
  return best;
}

}  // namespace ridgebench::analytic
