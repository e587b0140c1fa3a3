#include "compiler/kernel.hpp"

#include <algorithm>
#include <cmath>

#include "models/counts.hpp"

namespace ridgebench {

Count Operand::bytes() const {
  return stored_width ? std::llround(*stored_width * real(elements))
                      : format_of(format).bytes(elements);
}

Kernel::Kernel(const Layer& computed, Precision precision) : layer(computed), math(precision.math) {
  const Counts counts = counts_of(layer);
  inputs = {counts.inputs - counts.keys_and_values, precision.activations};
  kv_cache = {counts.keys_and_values, precision.kv_cache};
  weights = {counts.weights, precision.weights};
  outputs = {counts.outputs, precision.activations};
}

Operand Kernel::held_weights() const {
  Operand held = weights;
  held.elements = std::max(held.elements, counts_of(layer).table);
  return held;
}

bool Kernel::mixes_formats() const {
  return std::ranges::any_of(
      std::array{inputs, kv_cache, weights, outputs},
      [&](const Operand& each) { return each.elements > 0 && each.format != math; });
}

}  // namespace ridgebench
