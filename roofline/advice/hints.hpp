#pragma once
#include "roofline/advice/shortlist.hpp"

namespace ridgebench::advice {

/// A size that a device pads, and what trimming it would save.
struct PaddingHint {
  std::string device;
  std::vector<std::string> names;  ///< The layers that have this shape.
  std::string layer;
  std::string key;  ///< The size's key in the layer's text form.
  Count size = 0;
  Count trimmed = 0;
  Count padded = 0;
  Count width = 0;
  std::string unit;  ///< What is that wide: "array", "cube" or "tile".
  std::string trimmed_layer;
  /// Shares of the layer's time and of the network's. Only a predicted device has them.
  std::optional<double> saving{};
  std::optional<double> network_saving{};
};

/// For the costliest shapes on each device of the shortlist in turn, the largest saving first.
[[nodiscard]] std::vector<PaddingHint> padding_hints(const Comparison& comparison,
                                                     const Shortlist& shortlist);

/// Those worth telling the user: the first device's, and then the other ranked devices' by saving.
[[nodiscard]] std::vector<PaddingHint> notable_hints(std::vector<PaddingHint> hints,
                                                     const Shortlist& shortlist);

}  // namespace ridgebench::advice
