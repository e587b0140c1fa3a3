#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/plan.hpp"

// How tensor parallelism divides each kernel among chips, as Megatron-LM does. It follows from the
// dataflow alone: a product is split by its output columns if everything up to the next product
// works on each column or head apart. That next one is then split by its rows, and leaves a partial
// sum on each chip.
namespace ridgebench {

/// The part of something that one chip has.
struct ChipShare {
  Count kept = 1;
  Count of = 1;

  /// Rounded up.
  [[nodiscard]] Count part(Count whole) const {
    return whole / of * kept + ceil_div(product({whole % of, kept}), of);
  }
  [[nodiscard]] double value() const { return real(kept) / real(of); }
};

/// What each chip holds of a kernel's result.
enum class Held : std::uint8_t { whole, slice, partial_sum };

enum class Collective : std::uint8_t { none, all_reduce, gather };

struct KernelSplit {
  Layer layer;  ///< What one chip runs.
  Held result = Held::whole;
  ChipShare share{};  ///< Of its work, its weights and, if that is a slice, its result.
  ChipShare cache{};  ///< Of the KV cache that it reads or writes.
  Collective then = Collective::none;

  Count tokens = 1;  ///< The rows of a slice.
  /// Set if a slice holds both queries and keys, of which the chips have unequal shares.
  std::optional<Attention> packed_for{};

  /// One chip's share of a view of so many elements of the result.
  [[nodiscard]] ChipShare share_of_view(Count elements, Count chips) const;
};

/// One for each node. Throws InputError, naming the size, if `chips` does not divide one.
[[nodiscard]] std::vector<KernelSplit> partition(const Plan& plan, Count chips);

}  // namespace ridgebench
