#include "backends/analytic/gpu_libraries.hpp"

#include <array>
#include <vector>

// Kernels are named after their tiles, so any profile shows these sets. Large tiles come first:
// they usually win, which lets the search dismiss the rest cheaply.
namespace ridgebench::analytic {
namespace {

// NVIDIA's Matrix Multiplication Background User's Guide, "Typical Tile Dimensions In cuBLAS".
constexpr auto kTensorGemm = std::to_array<Tile>(
    {{256, 128}, {128, 256}, {128, 128}, {256, 64}, {64, 256}, {128, 64}, {64, 128}, {64, 64}});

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

// volta_scudnn_128x32 and its kin: always 128 output cells. Only backward kernels say splitK.
constexpr auto kFmaConv = std::to_array<Tile>({{128, 128}, {128, 64}, {128, 32}});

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

KernelSet kernel_set(Generation generation, Role role, DType dtype, bool tensor_cores) {
  constexpr int kMostSplits = 16;
  // A split needs a workspace and a second kernel, which cuDNN spares each step of a sequence.
  const int splits = role == Role::recurrent_step ? 1 : kMostSplits;
  const bool conv = role == Role::conv || role == Role::strided_conv;
  const double width = format_of(dtype).bits / 8.0;
  if (!tensor_cores || dtype == DType::f64) {
    if (conv) return {.tiles = kFmaConv, .slice = 8};
    return {.tiles = kFmaGemm, .slice = 32, .most_splits = splits};
  }
  // Loads are 16 bytes wide.
  KernelSet set{
      .tiles = kTensorGemm, .slice = 64 / width, .channel_step = 16 / width, .most_splits = splits};
  if (generation == Generation::volta && conv) {
    set.tiles = kVoltaTensorConv;
    set.channel_step = set.slice;  // A slice never spans two taps.
    // The split stands for cuDNN 7's other ways to fill the SMs, which need a unit stride.
    if (role == Role::strided_conv) set.most_splits = 1;
  }
  if (generation == Generation::hopper) {
    set.tiles = hopper_tiles();
    set.slice = 128 / width;  // One row of the 128-byte swizzle.
    set.cluster_side = 2;
  }
  return set;
}

}  // namespace ridgebench::analytic
