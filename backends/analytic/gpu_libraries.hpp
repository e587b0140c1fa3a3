#pragma once
#include <cstdint>
#include <span>

#include "backends/analytic/kernels.hpp"

namespace ridgebench::analytic {

/// Generations that cuBLAS and cuDNN treat alike.
enum class Generation : std::uint8_t {
  pascal,     ///< Pascal and earlier: no tensor cores.
  volta,      ///< Volta and Turing: tensor cores, fed through registers.
  cdna,       ///< AMD's Instinct: matrix cores, fed through registers.
  ampere,     ///< Ampere, Ada and GeForce Blackwell: asynchronous copies to shared memory.
  hopper,     ///< wgmma, and clusters of blocks that share their loads.
  blackwell,  ///< Sums in tensor memory, and pairs of SMs that share a tile.
};
constexpr auto names(Generation /*tag*/) {
  return std::array{"pascal", "volta", "cdna", "ampere", "hopper", "blackwell"};
}

/// The outputs that one thread block computes.
struct Tile {
  double rows = 0;
  double columns = 0;
};

/// The kernels among which the library chooses for one product.
struct KernelSet {
  std::span<const Tile> tiles;
  double slice = 0;         ///< The depth in k that a block stages in shared memory at a time.
  double channel_step = 1;  ///< A convolution's channels are padded to a multiple.
  double cluster_side = 1;  ///< Blocks along each axis that share a load from L2.
  double row_tile_step =
      1;                ///< A kernel with a fixed cluster pads its rows of tiles to a multiple.
  int most_splits = 1;  ///< The limit on split-K.
  /// Whether the blocks that run together cover a square of the output. Otherwise they go along its
  /// rows, two on each SM.
  bool square_waves = false;
};

[[nodiscard]] KernelSet kernel_set(Generation generation, const GemmKernel& product, DType dtype,
                                   bool tensor_cores);

/// What one thread block of the library's attention kernel takes.
struct AttentionTile {
  double rows = 0;
  double heads = 1;            ///< The query heads of a group that its rows stack.
  double keys = 0;             ///< At a time.
  int most_splits = 1;         ///< The limit on the parts into which a tile's keys are split.
  bool longest_first = false;  ///< Whether tiles start in the order of their length.
};

[[nodiscard]] AttentionTile attention_tile(Generation generation, const Attention& layer,
                                           double keys_that_fit);

}  // namespace ridgebench::analytic
