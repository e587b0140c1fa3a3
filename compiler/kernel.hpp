#pragma once
#include <cstdint>
#include <optional>

#include "models/format.hpp"
#include "models/layer.hpp"

namespace ridgebench {

/// The format of the arithmetic, and that of each kind of tensor.
struct Precision {
  DType math = DType::f32;
  DType activations = math;
  DType weights = math;
  DType kv_cache = activations;
  auto operator<=>(const Precision&) const = default;
};

/// Where a kernel finds an operand, or leaves it.
enum class Place : std::uint8_t {
  memory,          ///< The device's memory.
  between_kernels  ///< It passes from one kernel to a later one, so it may stay on the chip.
};

struct Operand {
  Count elements = 0;  ///< 0 if the layer has no such operand.
  DType format = DType::f32;
  Place place = Place::memory;
  /// With its scales and zero points, where a file's blocks are not the format's own.
  std::optional<double> stored_width{};

  [[nodiscard]] Count bytes() const;
  [[nodiscard]] double bytes_per_element() const {
    return stored_width.value_or(format_of(format).bytes_per_element());
  }
};

/// All that a back end sees. What is fused into it is part of `layer`: its `bias` and its `act`.
/// The operands are its compulsory traffic, as `Counts` defines it.
struct Kernel {
  Kernel(const Layer& computed, Precision precision);

  Layer layer;
  DType math;
  Operand inputs;    ///< Without attention's keys and values.
  Operand kv_cache;  ///< Attention's keys and values.
  Operand weights;
  Operand outputs;

  [[nodiscard]] Count input_bytes() const { return sum({inputs.bytes(), kv_cache.bytes()}); }
  [[nodiscard]] Count activation_bytes() const { return sum({input_bytes(), outputs.bytes()}); }
  [[nodiscard]] Count bytes() const { return sum({weights.bytes(), activation_bytes()}); }

  /// The weights that memory holds: a whole embedding table, and all experts.
  [[nodiscard]] Operand held_weights() const;

  /// Whether an operand is stored in another format than the arithmetic's.
  [[nodiscard]] bool mixes_formats() const;
};

}  // namespace ridgebench
