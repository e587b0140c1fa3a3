#pragma once
#include "backends/cpu/attention/blocks.hpp"
#include "backends/cpu/buffer.hpp"

namespace ridgebench::cpu::attention {

/// One thread's block of queries. It streams one KV head's keys and values in blocks, with an
/// online softmax. The query heads of that KV head share the block: row r is query r / group of
/// head r % group, so that neighbouring rows see nearly the same keys.
///
/// With many rows the queries are transposed, so that a vector holds several. The keys and values
/// then need no packing, and the softmax no sum across lanes. With few rows such vectors would be
/// mostly empty, so vectors run along `dim` instead.
class QueryBlock {
 public:
  QueryBlock(const Attention& layer, DType dtype, Count most_rows);

  /// A close upper bound on what the constructor allocates.
  static double bytes(const Attention& layer, Count most_rows);

  /// Where the caller writes a row's query, in f32 and scaled so that scores are to base 2.
  [[nodiscard]] float* query(Count row) const { return rows_[row]; }

  /// Attends the queries, which are the head's rows from `first_row` on, to some of its keys.
  /// `keys` and `values` are the head's, and may be read `kOverread` rows past their ends.
  void attend(Count first_row, Count rows, const std::byte* keys, const std::byte* values,
              Attention::Keys range);
  static constexpr Count kOverread = 32;

  /// The results: the sum of the values weighted by 2^(score - largest), and the total weight.
  [[nodiscard]] const float* sum(Count row) const { return (transposed_ ? rows_ : sums_)[row]; }
  [[nodiscard]] float largest(Count row) const { return largest_[row]; }
  [[nodiscard]] float total(Count row) const { return total_[row]; }

 private:
  void attend_tile(Count tile_row, Count rows, const float* keys, const float* values,
                   Attention::Keys block);
  [[nodiscard]] Rows<float> tile_of(Rows<float> block, Count tile_row) const {
    return {block[tile_row], tile_};
  }

  Attention layer_;
  DType dtype_;
  Count group_;
  Count tile_;   ///< Rows that are multiplied at once.
  Count pitch_;  ///< `dim` in whole vectors.
  Buffer storage_;
  Rows<float> rows_{};     ///< [row][pitch_]: the queries; at the end, transposed sums.
  Rows<float> columns_{};  ///< [tile][pitch_][tile_]: the queries, transposed.
  Rows<float> sums_{};     ///< In the layout of the queries that are in use.
  float* scores_ = nullptr;
  float* wide_keys_ = nullptr;  ///< A block of keys, converted to f32.
  float* wide_values_ = nullptr;
  float* largest_ = nullptr;
  float* total_ = nullptr;
  float* shrink_ = nullptr;
  float* begin_ = nullptr;
  float* end_ = nullptr;
  Count first_row_ = 0;
  bool transposed_ = false;
};

}  // namespace ridgebench::cpu::attention
