#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "models/layer.hpp"

namespace ridgebench {

enum class TrainingPhase : std::uint8_t { forward, data_gradient, weight_gradient };
constexpr auto names(TrainingPhase /*tag*/) {
  return std::array{"forward", "data-gradient", "weight-gradient"};
}

/// One layer of another's backward pass.
struct Gradient {
  /// `inner` feeds later parts; `inputs` goes to the layers before; `weights` is a result.
  enum class Makes : std::uint8_t { inner, inputs, weights };
  /// What it reads of the forward pass, beside a gradient.
  enum class Reads : std::uint8_t { nothing, weights, inputs, output };

  std::string name;  ///< "wgrad"
  Layer layer;
  Makes makes = Makes::inputs;
  Reads reads = Reads::nothing;
  /// Takes the output's gradient as it came, and not what the latest inner part made of it.
  bool from_output = false;
};

/// Which of a layer's operands need a gradient.
struct GradientsNeeded {
  Count inputs = 1;     ///< How many other layers wait for one.
  bool weights = true;  ///< False for a product of two activations.
};

/// The backward pass of one layer, in order. Without a part that makes the inputs' gradient, the
/// output's passes through. docs/training.md says which parts are exact and which stand in.
[[nodiscard]] std::vector<Gradient> gradients_of(const Layer& layer, GradientsNeeded needs);

}  // namespace ridgebench
