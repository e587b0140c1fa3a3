#pragma once
#include <algorithm>

#include "backends/analytic/kernels.hpp"

namespace ridgebench::analytic {

/// The softmax's instructions for each score, as `norm:op=softmax` counts them.
inline constexpr double kSoftmaxOps = 5;

/// The blocks of keys that a tile of queries passes. Those that the mask empties are skipped.
struct KeyBlocks {
  double mean = 0;
  double most = 0;
};

/// A tile holds `queries` positions: fewer than its rows if it stacks the heads of a group.
[[nodiscard]] inline KeyBlocks key_blocks(const Attention& layer, double queries, double keys) {
  constexpr double kMostSampledTiles = 64;
  const double tiles = pieces(real(layer.q), queries);
  const auto blocks = [&](double tile) {
    const auto position = [&](double query) {
      return query >= real(layer.q - 1) ? layer.q - 1 : static_cast<Count>(query);
    };
    const Count begin = layer.seen(position(tile * queries)).begin;
    const Count end = layer.seen(position(std::ceil((tile + 1) * queries) - 1)).end;
    return pieces(real(end - begin), keys);
  };
  const double samples = std::min(tiles, kMostSampledTiles);
  KeyBlocks found{.most = std::max(blocks(0), blocks(tiles - 1))};
  for (int sample = 0; sample < samples; ++sample) {
    const double each = blocks(std::floor((sample + 0.5) * tiles / samples));
    found.mean += each / samples;
    found.most = std::max(found.most, each);
  }
  return found;
}

}  // namespace ridgebench::analytic
