#pragma once
#include "models/count.hpp"

// The vector loops of fused attention, on blocks that the nearest caches hold. They read and write
// whole vectors, so every extent along a vector is rounded up to `float_lanes()`.
namespace ridgebench::cpu::attention {

[[nodiscard]] Count float_lanes();

/// The tile width at which `multiply` is fastest.
[[nodiscard]] Count tile_columns();

/// A row-major block.
template <class T>
struct Rows {
  T* first;
  Count pitch;
  [[nodiscard]] T* operator[](Count row) const { return first + row * pitch; }
};

/// c[rows][columns] = a[rows][depth] x b[depth][columns], plus c x `keep`. The elements of `a` are
/// broadcast, so it may have any strides, and needs no packing.
struct BlockProduct {
  const float* a;
  Count a_row_stride;
  Count a_depth_stride;
  Rows<const float> b;
  Rows<float> c;
  Count rows;
  Count columns;
  Count depth;
  const float* keep = nullptr;  ///< Null means a factor of 0.
  bool keep_by_row = false;     ///< `keep` has a factor for each row, not each column.
};
void multiply(const BlockProduct& product);

/// scores[query][key] = queries[query] . keys[key], for a few zero-padded queries. It is bound by
/// reading the keys, so it prefetches later keys, and also `values`, which has their shape.
void dot_rows(Rows<const float> queries, Count query_count, Rows<const float> keys, Count key_count,
              const float* values, Rows<float> scores);

void transpose(Rows<const float> from, Count rows, Count columns, Rows<float> to);

/// The initial `largest`. It is finite, so that the compiler may use vector max instructions.
inline constexpr float kLowestScore = -1e30F;

/// The state of an online softmax, with an element for each query. Scores are logarithms to base 2.
struct Softmax {
  float* largest;      ///< The greatest score so far.
  float* total;        ///< The sum of the weights 2^(score - largest).
  float* shrink;       ///< The factor by which the last block rescaled earlier weights.
  const float* begin;  ///< A query sees the block's keys [begin, end). Null for no mask.
  const float* end;
};

/// Turn a block's scores into weights. Queries are the columns of scores[keys][], or the rows of
/// scores[][keys].
void weigh_columns(const Softmax& state, Count queries, Rows<float> scores, Count keys);
void weigh_rows(const Softmax& state, Count queries, Rows<float> scores, Count keys);

}  // namespace ridgebench::cpu::attention
