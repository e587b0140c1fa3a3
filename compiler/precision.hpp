#pragma once
#include <optional>
#include <set>
#include <span>

#include "compiler/plan.hpp"

// The formats of each kernel, from what a run asks for and what its source says.
namespace ridgebench {

/// Whether only matrix products run in it, and other layers in 16 bits: fp8 and the 4-bit formats.
[[nodiscard]] constexpr bool is_for_products_only(DType dtype) {
  return format_of(dtype).bits < 16 && dtype != DType::int8;
}

/// What a run asks for on one device.
struct FormatChoice {
  DType dtype = DType::f32;
  DType wide = dtype;       ///< For the other layers, if `dtype` is for products only.
  std::set<DType> units{};  ///< What the device computes in. It widens a narrow format otherwise.
  bool keeps_own = false;   ///< A quantised source's own formats come before `dtype`.
  std::optional<DType> weights{};
  std::optional<DType> kv_cache{};
};

/// Throws InputError for a format that cannot serve as it is asked to.
void check_formats(std::optional<DType> dtype, std::optional<DType> weights,
                   std::optional<DType> kv_cache);

/// What a source says of a node's weights, or of its KV cache.
struct Storage {
  std::optional<DType> format{};         ///< Only one below 16 bits.
  std::optional<double> stored_width{};  ///< As `Tensor::stored_width`.
  bool stays_wide = false;

  /// Bytes an element, if it is held in that format.
  [[nodiscard]] double width_in(DType held) const;
  auto operator<=>(const Storage&) const = default;
};

[[nodiscard]] Storage storage_of(const Tensor& tensor);

/// What a source says of one node.
struct OwnFormats {
  std::optional<DType> math{};
  std::optional<Storage> weights{};   ///< Absent if it reads none, as a product of activations.
  std::optional<Storage> kv_cache{};  ///< Absent if it neither reads nor writes one.
  Count cache_read = 0;               ///< Elements of its views of the cache.

  [[nodiscard]] bool quantised() const;
  auto operator<=>(const OwnFormats&) const = default;
};

[[nodiscard]] OwnFormats own_formats(std::span<const Tensor> tensors, const PlanNode& node);

/// Its `activations` are what the kernel writes. A narrow product reads its inputs in `math`.
[[nodiscard]] Precision precision_of(const Layer& layer, const OwnFormats& own,
                                     const FormatChoice& choice);

[[nodiscard]] Kernel kernel_of(const PlanNode& node, const OwnFormats& own, Precision precision);

/// A pass: keeps embedding tables wide for every node that reads them, and sets `quantised`.
[[nodiscard]] Plan mark_formats(Plan plan);

}  // namespace ridgebench
