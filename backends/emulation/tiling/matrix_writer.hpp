#pragma once
#include "backends/emulation/tiling/stream.hpp"

namespace ridgebench::emulation {

/// The operand that is fetched once over its whole depth, and kept while the other's tiles stream.
enum class Keep : std::uint8_t { neither, a, b };

struct MatrixTiling {
  Shape chunk;  ///< One core's part.
  Shape block;  ///< The rows and columns of the accumulators, and the depth of one fetch.
  Shape step;   ///< The depth of one multiply.
  Keep keep = Keep::neither;
  int accumulator_slots = 2;
};

/// Writes a product's kernel for one tiling.
class MatrixWriter {
 public:
  using Job = Contraction;
  MatrixWriter(const Contraction& job, const Setting& setting, const MatrixTiling& tiling);

  [[nodiscard]] double least_ticks() const;
  void reserve(Builder& builder);
  [[nodiscard]] CoreKernel write(Builder& builder, bool first_only) const;

 private:
  [[nodiscard]] MatrixOp padded(const Shape& shape) const;
  [[nodiscard]] Ticks multiply_ticks(const Shape& step) const;
  [[nodiscard]] Ticks code_ticks() const;
  [[nodiscard]] Ticks drain_ticks(const Shape& tile) const;
  [[nodiscard]] Ticks launch() const;
  [[nodiscard]] Ticks floor() const;
  /// One of a step's three matrices, in a ring beside the array.
  [[nodiscard]] View matrix_view(const Ring& ring, int anchor, Encoding format, const Shape& step,
                                 AxisSet axes) const;

  void write_tile(Builder& builder, const Shape& tile) const;
  void write_step(Builder& builder, const Shape& tile, const Shape& block, const Shape& step) const;
  void write_drain(Builder& builder, const Shape& tile) const;

  const Contraction& job_;
  const Setting& setting_;
  const MatrixPath& path_;
  const MatrixTiling& tiling_;
  Shape whole_depth_;  ///< The block, over all of the depth.
  Stream a_;
  Stream b_;
  Stream out_;
  std::optional<Stream> extra_;
  std::optional<Ring> staged_a_, staged_b_, fed_a_, fed_b_, sums_, staged_extra_, staged_out_;
};

}  // namespace ridgebench::emulation
