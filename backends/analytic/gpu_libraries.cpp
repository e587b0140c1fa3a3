#include "backends/analytic/gpu_libraries.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "compiler/precision.hpp"

// Kernels are named after their tiles, so any profile shows these sets. Large tiles come first:
// they usually win, which lets the search dismiss the rest cheaply.
namespace ridgebench::analytic {
namespace {

// NVIDIA's Matrix Multiplication Background User's Guide, "Typical Tile Dimensions In cuBLAS".
constexpr auto kTensorGemm = std::to_array<Tile>(
    {{256, 128}, {128, 256}, {128, 128}, {256, 64}, {64, 256}, {128, 64}, {64, 128}, {64, 64}});

// With weights that it widens, a kernel is bound by their traffic at far fewer rows: Marlin's
// have 16.
constexpr auto kWideningGemm = std::to_array<Tile>({{256, 128},
                                                    {128, 256},
                                                    {128, 128},
                                                    {64, 256},
                                                    {64, 128},
                                                    {32, 256},
                                                    {32, 128},
                                                    {16, 256},
                                                    {16, 128},
                                                    {16, 64}});

// volta_fp16_s884cudnn_fp16_256x128 and its kin.
constexpr auto kVoltaTensorConv = std::to_array<Tile>({{256, 128}, {128, 128}, {256, 64}});

// From volta_sgemm_128x128 down to volta_sgemm_32x32_sliced1x4, whose warps take 4 slices of 8.
constexpr auto kFmaGemm = std::to_array<Tile>({{128, 128},
                                               {128, 64},
                                               {64, 128},
                                               {64, 64},
                                               {128, 32},
                                               {32, 128},
                                               {64, 32},
                                               {32, 64},
                                               {32, 32}});

constexpr auto kUnslicedStep = std::to_array<Tile>({{32, 128}});

// volta_scudnn_128x32 and its kin: always 128 output cells. Only backward kernels say splitK.
constexpr auto kFmaConv = std::to_array<Tile>({{128, 128}, {128, 64}, {128, 32}});

/// vLLM's CUTLASS kernels, which apply the scales. The number of rows narrows the choice.
std::span<const Tile> scaled_tiles(Generation generation, DType dtype, double rows) {
  static constexpr auto kTiles =
      std::to_array<Tile>({{16, 64}, {32, 64}, {64, 64}, {64, 128}, {128, 128}, {128, 256}});
  const auto from = [](std::size_t first, std::size_t count) {
    return std::span(kTiles).subspan(first, count);
  };
  if (format_of(dtype).bits < 8) return from(4, 2);
  if (rows <= 32) return from(rows <= 16 ? 0 : 1, 1);
  if (rows <= 64 && generation >= Generation::hopper) return from(2, 1);
  return from(rows <= (generation == Generation::hopper ? 128 : 256) ? 3 : 4, 1);
}

/// Every stack of wgmma's 64 x N (N in eights) whose f32 sums fit half of an SM's registers, either
/// way round: cuBLAS's nvjet kernels, from 64x8 up.
std::span<const Tile> hopper_tiles() {
  static const auto tiles = [] {
    constexpr int kMostSums = 256 * 128;
    std::vector<Tile> all;
    for (int stack = 256; stack > 0; stack -= 64) {
      for (int n = 256; n > 0; n -= 8) {
        if (stack * n > kMostSums) continue;
        all.push_back({real(stack), real(n)});
        if (n % 64 != 0) all.push_back({real(n), real(stack)});
      }
    }
    return all;
  }();
  return tiles;
}

}  // namespace

KernelSet kernel_set(Generation generation, const GemmKernel& product, DType dtype,
                     bool tensor_cores) {
  const Role role = product.role;
  // A very long sum, such as a weight gradient's, is split further.
  const double long_parts = std::clamp(product.k / 4096, 16.0, 256.0);
  const int most_splits =
      generation == Generation::pascal && product.m <= 16 ? 4 : static_cast<int>(long_parts);
  // A split needs a workspace and a second kernel, which cuDNN spares each step of a sequence.
  const int splits = role == Role::recurrent_step ? 1 : most_splits;
  const bool conv = is_conv(role);
  const double width = format_of(dtype).bits / 8.0;
  if (!tensor_cores || dtype == DType::f64) {
    if (conv) return {.tiles = kFmaConv, .slice = 8};
    if (generation > Generation::pascal)
      return {.tiles = kFmaGemm, .slice = 32, .most_splits = splits};
    // cuDNN's kernel for a step of 17 to 32 rows does not slice k among its warps.
    if (role == Role::recurrent_step && product.m > 16 && product.m <= 32)
      return {.tiles = kUnslicedStep, .slice = 8};
    return {.tiles = kFmaGemm, .slice = 16, .most_splits = splits};
  }
  // Loads are 16 bytes wide.
  KernelSet set{.tiles = kTensorGemm,
                .slice = 64 / width,
                .channel_step = 16 / width,
                .most_splits = splits,
                .square_waves = generation > Generation::volta};
  if (generation == Generation::volta && conv) {
    set.tiles = kVoltaTensorConv;
    set.channel_step = set.slice;  // A slice never spans two taps.
    // The split stands for cuDNN 7's other ways to fill the SMs, which need a unit stride.
    if (role == Role::strided_conv) set.most_splits = 1;
  }
  if (!conv && product.widths.weights < width) set.tiles = kWideningGemm;
  if (generation >= Generation::hopper) {
    set.tiles = hopper_tiles();
    set.slice = 128 / width;  // One row of the 128-byte swizzle.
    set.cluster_side = 2;
  }
  if (is_for_products_only(dtype)) {
    set.tiles = scaled_tiles(generation, dtype, product.m);
    set.most_splits = 1;
    if (generation == Generation::hopper && product.m > 128) set.row_tile_step = 2;
  }
  return set;
}

// FlashAttention 2 up to Ampere, 3 on Hopper, and TensorRT-LLM's kernels on Blackwell, as vLLM
// calls them.
AttentionTile attention_tile(Generation generation, const Attention& layer, double keys_that_fit) {
  constexpr double kWidestHeadOf128Rows = 256;  // Its sums fill the registers.
  const bool decoding = layer.q == 1;
  const double group = real(layer.heads / layer.kv_heads);
  AttentionTile tile{.rows = real(layer.dim) > kWidestHeadOf128Rows ? 64.0 : 128.0,
                     .heads = decoding || generation == Generation::hopper ? group : 1,
                     .most_splits = decoding || generation == Generation::hopper ? 32 : 1,
                     .longest_first = generation == Generation::hopper};
  tile.keys = std::clamp(std::exp2(std::floor(std::log2(keys_that_fit))), 16.0,
                         generation == Generation::hopper ? 128.0 : 256.0);

  double least_rows = 64;
  if (generation == Generation::blackwell) {
    least_rows = decoding ? 16 : tile.rows;
    tile.most_splits = decoding ? 128 : 1;
  }
  if (generation == Generation::ampere) {
    // The kernel that reads a paged cache has 64 rows, and splits keys only for grouped heads.
    if (decoding || layer.causal) tile.rows = 64;
    least_rows = tile.rows;
    tile.most_splits = decoding && group > 1 ? tile.most_splits : 1;
  }
  tile.rows = std::min(tile.rows, padded(real(layer.q) * tile.heads, least_rows));
  return tile;
}

}  // namespace ridgebench::analytic
