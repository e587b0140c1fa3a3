#pragma once
#include <array>
#include <vector>

#include "models/format.hpp"
#include "models/layer.hpp"

namespace ridgebench {

/// The points of a stencil that share one weight: mirror images and permutations of each other.
struct StencilRing {
  double weight = 0;
  std::vector<std::array<Count, 3>> offsets;  ///< Along z, y and x.
};

/// In int8, a stencil's weights are whole multiples of this.
inline constexpr double kStencilWeightQuantum = 1.0 / 128;

/// The rings from the centre outwards, so that ring d of a star is at distance d. The weights are
/// exact in `dtype`, and stable for any number of steps: a weighted average for the heat form, and
/// a Laplacian for the wave form (for a star, the central difference of order 2 x radius).
[[nodiscard]] std::vector<StencilRing> stencil_rings(const Stencil& stencil, DType dtype);

/// How far the stencil reaches along z, y and x: 0 along an axis that the grid lacks.
[[nodiscard]] std::array<Count, 3> stencil_reach(const Stencil& stencil);

}  // namespace ridgebench
