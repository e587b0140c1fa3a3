#pragma once
#include "models/count.hpp"

// The vector loops of fused attention, on blocks that the nearest caches hold. They read and write
// whole vectors, so every extent along a vector is rounded up to `float_lanes()`.
namespace ridgebench::cpu::attention {

[[nodiscard]] Count float_lanes();

/// The columns that `multiply` covers at its best rate, in one pass.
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
  const float* keep = nullptr;  ///< Null for 0.
  bool keep_by_row = false;     ///< It has a factor for each row, and not for each column.
};
void multiply(const BlockProduct& product);

/// scores[query][key] = queries[query] . keys[key], for a few queries that end in zeros. Reading
/// the keys is what takes the time, so it prefetches the later ones, and `values`, of their shape.
void dot_rows(Rows<const float> queries, Count query_count, Rows<const float> keys, Count key_count,
              const float* values, Rows<float> scores);

void transpose(Rows<const float> from, Count rows, Count columns, Rows<float> to);

/// Where `largest` starts. Everything is finite, so the compiler may use the vectors' maximum.
inline constexpr float kLowestScore = -1e30F;

/// The state of an online softmax, with an element for each query. Scores are logarithms to base 2.
struct Softmax {
  float* largest;      ///< The greatest score so far.
  float* total;        ///< The sum of the weights 2^(score - largest).
  float* shrink;       ///< What the last block made earlier weights shrink by.
  const float* begin;  ///< A query sees the keys [begin, end) of the block. Null if all see all.
  const float* end;
};

/// Turn a block's scores into weights. Queries are the columns of scores[keys][], or the rows of
/// scores[][keys].
void weigh_columns(const Softmax& state, Count queries, Rows<float> scores, Count keys);
void weigh_rows(const Softmax& state, Count queries, Rows<float> scores, Count keys);

}  // namespace ridgebench::cpu::attention
