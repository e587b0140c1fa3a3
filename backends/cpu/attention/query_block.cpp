#include "backends/cpu/attention/query_block.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/conversions.hpp"

namespace ridgebench::cpu::attention {
namespace {

// Keys per block. A tile's scores (24 KiB with AVX-512) then stay in L1 between the two products.
// It is a multiple of the vector width and of every tile height in `multiply`.
constexpr Count kKeyBlock = 96;
constexpr Count kWidestTile = 64;

}  // namespace

double QueryBlock::bytes(const Attention& layer, Count most_rows) {
  const double rows = real(most_rows + kWidestTile);
  return sizeof(float) * ((3 * rows + 2 * (kKeyBlock + kOverread)) * real(layer.dim + 16) +
                          5 * rows + kKeyBlock * kWidestTile);
}

QueryBlock::QueryBlock(const Attention& layer, DType dtype, Count most_rows)
    : layer_(layer),
      dtype_(dtype),
      group_(layer.heads / layer.kv_heads),
      tile_(tile_columns()),
      pitch_(round_up(layer.dim, float_lanes())),
      storage_(static_cast<Count>(bytes(layer, most_rows))) {
  const Count rows = round_up(most_rows, tile_);
  auto* next = storage_.data<float>();
  const auto take = [&](Count floats) { return std::exchange(next, next + floats); };
  for (Rows<float>* block : {&rows_, &columns_, &sums_}) *block = {take(rows * pitch_), pitch_};
  scores_ = take(kKeyBlock * tile_);
  for (float** block : {&wide_keys_, &wide_values_})
    *block = take((kKeyBlock + kOverread) * pitch_);
  for (float** each_row : {&largest_, &total_, &shrink_, &begin_, &end_}) *each_row = take(rows);
}

void QueryBlock::attend(Count first_row, Count rows, const std::byte* keys, const std::byte* values,
                        Attention::Keys range) {
  const Count dim = layer_.dim;
  first_row_ = first_row;
  transposed_ = rows > float_lanes() / 2;
  const Count padded = transposed_ ? round_up(rows, tile_) : rows;
  // The padding holds the previous block's results, which would grow with each reuse.
  std::fill(rows_[rows], rows_[padded], 0);
  for (Count row = 0; row < rows && dim < pitch_; ++row)
    std::fill(rows_[row] + dim, rows_[row + 1], 0);
  std::fill(sums_[0], sums_[padded], 0);
  std::fill_n(total_, padded, 0);
  std::fill_n(largest_, padded, kLowestScore);
  for (Count row = 0; row < rows && transposed_; row += tile_) {
    transpose({rows_[row], pitch_}, std::min(tile_, rows - row), dim, tile_of(columns_, row));
  }

  for (Count key = range.begin; key < range.end; key += kKeyBlock) {
    const Attention::Keys block{key, std::min(key + kKeyBlock, range.end)};
    const auto in_f32 = [&](const std::byte* head, float* wide) -> const float* {
      const void* first = head + key * dim * element_size(dtype_);
      if (dtype_ == DType::f32) return static_cast<const float*>(first);
      widen(dtype_, first, wide, (block.end - key) * dim);
      return wide;
    };
    const float* block_keys = in_f32(keys, wide_keys_);
    const float* block_values = in_f32(values, wide_values_);
    for (Count row = 0; row < rows; row += tile_) {
      attend_tile(row, std::min(tile_, rows - row), block_keys, block_values, block);
    }
  }

  for (Count row = 0; row < rows && transposed_; row += tile_) {
    transpose({sums_[row], tile_}, dim, std::min(tile_, rows - row), {rows_[row], pitch_});
  }
}

void QueryBlock::attend_tile(Count tile_row, Count rows, const float* keys, const float* values,
                             Attention::Keys block) {
  const Count dim = layer_.dim;
  const auto seen_by = [&](Count row) {
    return layer_.seen((first_row_ + tile_row + row) / group_);
  };
  const Attention::Keys top = seen_by(0);
  const Attention::Keys bottom = seen_by(rows - 1);
  const Count first = std::max(block.begin, top.begin);
  const Count count = std::min(block.end, bottom.end) - first;
  if (count <= 0) return;
  keys += (first - block.begin) * dim;
  values += (first - block.begin) * dim;

  const bool masked = bottom.begin > first || top.end < first + count;
  for (Count row = 0; row < rows && masked; ++row) {
    const Attention::Keys seen = seen_by(row);
    begin_[row] = static_cast<float>(std::clamp<Count>(seen.begin - first, 0, count));
    end_[row] = static_cast<float>(std::clamp<Count>(seen.end - first, 0, count));
  }
  const Softmax softmax{largest_ + tile_row, total_ + tile_row, shrink_, masked ? begin_ : nullptr,
                        end_};

  if (transposed_) {
    const Rows<float> scores{scores_, tile_};
    const Rows<float> sums = tile_of(sums_, tile_row);
    multiply({.a = keys,
              .a_row_stride = dim,
              .a_depth_stride = 1,
              .b = {columns_[tile_row], tile_},
              .c = scores,
              .rows = count,
              .columns = rows,
              .depth = dim});
    weigh_columns(softmax, rows, scores, count);
    multiply({.a = values,
              .a_row_stride = 1,
              .a_depth_stride = dim,
              .b = {scores_, tile_},
              .c = sums,
              .rows = dim,
              .columns = rows,
              .depth = count,
              .keep = shrink_});
  } else {
    const Rows<float> scores{scores_, kKeyBlock};
    dot_rows({rows_[0], pitch_}, rows, {keys, dim}, count, values, scores);
    weigh_rows(softmax, rows, scores, count);
    multiply({.a = scores_,
              .a_row_stride = kKeyBlock,
              .a_depth_stride = 1,
              .b = {values, dim},
              .c = sums_,
              .rows = rows,
              .columns = dim,
              .depth = count,
              .keep = shrink_,
              .keep_by_row = true});
  }
}

}  // namespace ridgebench::cpu::attention
