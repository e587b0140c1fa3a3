#pragma once
#include <optional>
#include <string>
#include <vector>

#include "roofline/device.hpp"

namespace ridgebench::advice {

/// The systolic array, cube or GPU tile to whose width a device pads a matrix product.
struct PaddingUnit {
  Count width = 1;
  std::string noun;   ///< "array"
  std::string shape;  ///< "256x256 array"
};

[[nodiscard]] std::optional<PaddingUnit> padding_unit(const Device& device);

/// A size that is just over a multiple of that width, so that its last tile is nearly empty.
struct TileQuantisation {
  std::string key;  ///< The size's key in the layer's text form.
  Count size = 0;
  Count trimmed = 0;
  Count padded = 0;
  Layer layer;  ///< The layer with that size trimmed.
};

/// The sizes that a designer could trim: by at most an eighth, and a quarter of the width.
[[nodiscard]] std::vector<TileQuantisation> tile_quantisation(const Layer& layer, Count width);

}  // namespace ridgebench::advice
