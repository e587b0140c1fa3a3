#pragma once
#include <cstdint>
#include <span>

#include "backends/analytic/kernels.hpp"

namespace ridgebench::analytic {

/// Generations that cuBLAS and cuDNN treat alike.
enum class Generation : std::uint8_t {
  pascal,  ///< Pascal and earlier: no tensor cores.
  volta,   ///< Volta and Turing: tensor cores, fed through registers.
  ampere,  ///< Ampere and Ada: asynchronous copies to shared memory.
  hopper,  ///< wgmma, and clusters of blocks that share their loads.
};
constexpr auto names(Generation /*tag*/) {
  return std::array{"pascal", "volta", "ampere", "hopper"};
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
  int most_splits = 1;      ///< The limit on split-K.
};

[[nodiscard]] KernelSet kernel_set(Generation generation, Role role, DType dtype,
                                   bool tensor_cores);

}  // namespace ridgebench::analytic
