#include "backends/cpu/attention/blocks.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/exponential.hpp"
#include "backends/cpu/simd.hpp"

namespace ridgebench::cpu::attention {
namespace {

constexpr float kMasked = 2 * kLowestScore;  // Gives a weight of 0 even if every key is masked.
constexpr int kMostVectors = 4;
constexpr Count kLineFloats = 16;

template <class S, int kRows, int kVectors>
void multiply_tile(const BlockProduct& p, Count row, Count column) {
  const float* a = p.a + row * p.a_row_stride;
  const float* b = p.b.first + column;
  const Count a_row = p.a_row_stride;
  const Count a_depth = p.a_depth_stride;
  const Count b_pitch = p.b.pitch;
  const Rows<float> c{p.c[row] + column, p.c.pitch};
  std::array<typename S::Vector, std::size_t{kRows} * kVectors> sums;
  const auto each = [](auto visit) {
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) visit(i, i / kVectors, i % kVectors * S::kLanes);
  };
  if (p.keep == nullptr) {
    each([&](int i, int /*r*/, int /*at*/) { sums[i] = typename S::Vector{}; });
  } else if (p.keep_by_row) {
    each([&](int i, int r, int at) { sums[i] = p.keep[row + r] * S::load(c[r] + at); });
  } else {
    each([&](int i, int r, int at) {
      sums[i] = S::load(p.keep + column + at) * S::load(c[r] + at);
    });
  }
#pragma GCC unroll 2
  for (Count left = p.depth; left > 0; --left, a = opaque(a + a_depth), b += b_pitch) {
    std::array<typename S::Vector, kVectors> right;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) right[v] = S::load(b + v * S::kLanes);
    each([&](int i, int r, int /*at*/) { sums[i] += a[r * a_row] * right[i % kVectors]; });
  }
  each([&](int i, int r, int at) { S::store(c[r] + at, sums[i]); });
}

/// The tile is as tall as the registers allow (32 with AVX-512, else 16): they hold the sums, a row
/// of `b` and one broadcast value.
template <class S, int kVectors>
void multiply_strip(const BlockProduct& p, Count column) {
  constexpr int kRows = std::min(8, ((S::kLanes == 16 ? 32 : 16) - kVectors - 1) / kVectors);
  Count row = 0;
  const auto tiles = [&]<int kTall> {
    for (; row + kTall <= p.rows; row += kTall) multiply_tile<S, kTall, kVectors>(p, row, column);
  };
  tiles.template operator()<kRows>();
  if constexpr (kRows > 4) tiles.template operator()<4>();
  if constexpr (kRows > 2) tiles.template operator()<2>();
  tiles.template operator()<1>();
}

/// Exchanges the blocks of `kBlock` lanes that lie off the diagonal of a pair of vectors.
template <int kBlock, class Vector, int... kLane>
void swap_blocks(Vector& a, Vector& b, std::integer_sequence<int, kLane...> /*lanes*/) {
  constexpr int kLanes = sizeof...(kLane);
  const Vector first =
      __builtin_shufflevector(a, b, (kLane / kBlock % 2 == 0 ? kLane : kLanes + kLane - kBlock)...);
  b = __builtin_shufflevector(a, b, (kLane / kBlock % 2 == 0 ? kLane + kBlock : kLanes + kLane)...);
  a = first;
}

template <class S>
using Square = std::array<typename S::Vector, S::kLanes>;

template <class S, int kBlock = S::kLanes / 2>
void transpose_square(Square<S>& square) {
#pragma GCC unroll 16
  for (int i = 0; i < S::kLanes; ++i) {
    if (i / kBlock % 2 == 1) continue;
    swap_blocks<kBlock>(square[i], square[i + kBlock],
                        std::make_integer_sequence<int, S::kLanes>{});
  }
  if constexpr (kBlock > 1) transpose_square<S, kBlock / 2>(square);
}

/// Returns a vector whose lane i is the sum of vector i. It transposes, adding as it goes.
template <class S, int kBlock = S::kLanes / 2>
S::Vector lane_sums(Square<S>& square) {
#pragma GCC unroll 8
  for (int i = 0; i < kBlock; ++i) {
    swap_blocks<kBlock>(square[i], square[i + kBlock],
                        std::make_integer_sequence<int, S::kLanes>{});
    square[i] += square[i + kBlock];
  }
  if constexpr (kBlock > 1) return lane_sums<S, kBlock / 2>(square);
  return square[0];
}

template <class Vector>
Vector greater(const Vector& a, const Vector& b) {
  return a > b ? a : b;
}

/// Keeps `score` where begin <= key < end, and masks it elsewhere.
template <class Vector>
Vector masked(const Vector& score, const Vector& key, const Vector& begin, const Vector& end) {
  const Vector hidden = Vector{} + kMasked;
  return greater(begin - key, key + 1 - end) > 0 ? hidden : score;
}

/// Handles several vectors of queries at once, so that their dependency chains overlap.
template <class S, int kVectors>
void weigh_strip(const Softmax state, Count first, const Rows<float> scores, Count keys) {
  using Vector = S::Vector;
  const auto each = [first](auto visit) {
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) visit(i, first + i * S::kLanes);
  };
  for (Count key = 0; key < keys && state.begin != nullptr; ++key) {
    each([&](int /*i*/, Count at) {
      S::store(scores[key] + at,
               masked(S::load(scores[key] + at), Vector{} + static_cast<float>(key),
                      S::load(state.begin + at), S::load(state.end + at)));
    });
  }
  std::array<Vector, kVectors> largest;
  std::array<Vector, kVectors> total;
  each([&](int i, Count at) { largest[i] = S::load(state.largest + at); });
  for (Count key = 0; key < keys; ++key) {
    each([&](int i, Count at) { largest[i] = greater(largest[i], S::load(scores[key] + at)); });
  }
  each([&](int i, Count at) {
    const Vector shrink = power_of_two(S::load(state.largest + at) - largest[i]);
    total[i] = shrink * S::load(state.total + at);
    S::store(state.shrink + at, shrink);
    S::store(state.largest + at, largest[i]);
  });
  for (Count key = 0; key < keys; ++key) {
    float* row = scores[key];
    std::array<Vector, kVectors> weights;
    each([&](int i, Count at) { weights[i] = power_of_two(S::load(row + at) - largest[i]); });
    each([&](int i, Count at) {
      total[i] += weights[i];
      S::store(row + at, weights[i]);
    });
  }
  each([&](int i, Count at) { S::store(state.total + at, total[i]); });
}

}  // namespace

Count float_lanes() { return vector_bytes() / Count{sizeof(float)}; }

Count tile_columns() { return float_lanes() * (vector_bytes() == 64 ? 4 : 3); }

void multiply(const BlockProduct& product) {
  const Count lanes = float_lanes();
  Count column = 0;
  const auto strips = [&]<int kVectors> {
    for (; column + (kVectors - 1) * lanes < product.columns; column += kVectors * lanes) {
      with_vectors<float>(
          [&]<class S>(S /*tag*/) { multiply_strip<S, kVectors>(product, column); });
    }
  };
  strips.operator()<kMostVectors>();
  strips.operator()<3>();
  strips.operator()<2>();
  strips.operator()<1>();
}

void dot_rows(Rows<const float> queries, Count query_count, Rows<const float> keys, Count key_count,
              const float* values, Rows<float> scores) {
  with_vectors<float>([=]<class S>(S /*tag*/) {
    constexpr Count kAhead = 1024;
    const Count dim = keys.pitch;
    for (Count key = 0; key < key_count; key += S::kLanes) {
      Count fetched = key * dim;
      const Count each = ceil_div(S::kLanes * dim, query_count * ceil_div(dim, S::kLanes));
      Count due = fetched;
      for (Count query = 0; query < query_count; ++query) {
        Square<S> sums{};
        for (Count d = 0; d < dim; d += S::kLanes) {
          for (due += each; fetched < due; fetched += kLineFloats) {
            __builtin_prefetch(keys.first + fetched + std::max(kAhead, S::kLanes * dim), 0, 2);
            __builtin_prefetch(values + fetched, 0, 2);
          }
          const auto part = S::load(queries[query] + d);
          const float* k = keys[key] + d;
#pragma GCC unroll 16
          for (int i = 0; i < S::kLanes; ++i, k = opaque(k + dim)) sums[i] += part * S::load(k);
        }
        S::store(scores[query] + key, lane_sums<S>(sums));
      }
    }
  });
}

void transpose(Rows<const float> from, Count rows, Count columns, Rows<float> to) {
  with_vectors<float>([=]<class S>(S /*tag*/) {
    for (Count row = 0; row < rows; row += S::kLanes) {
      for (Count column = 0; column < columns; column += S::kLanes) {
        Square<S> square;
#pragma GCC unroll 16
        for (int i = 0; i < S::kLanes; ++i) square[i] = S::load(from[row + i] + column);
        transpose_square<S>(square);
#pragma GCC unroll 16
        for (int i = 0; i < S::kLanes; ++i) S::store(to[column + i] + row, square[i]);
      }
    }
  });
}

void weigh_columns(const Softmax& state, Count queries, Rows<float> scores, Count keys) {
  with_vectors<float>([=]<class S>(S /*tag*/) {
    Count at = 0;
    for (; at + (kMostVectors - 1) * S::kLanes < queries; at += kMostVectors * S::kLanes) {
      weigh_strip<S, kMostVectors>(state, at, scores, keys);
    }
    for (; at + 2 * S::kLanes < queries; at += 3 * S::kLanes)
      weigh_strip<S, 3>(state, at, scores, keys);
    for (; at < queries; at += S::kLanes) weigh_strip<S, 1>(state, at, scores, keys);
  });
}

void weigh_rows(const Softmax& state, Count queries, Rows<float> scores, Count keys) {
  with_vectors<float>([=]<class S>(S /*tag*/) {
    using Vector = S::Vector;
    const auto each = [](float* row, Count count, auto visit) {
      for (Count i = 0; i < count; i += S::kLanes) S::store(row + i, visit(S::load(row + i)));
    };
    Vector before_first{};
    for (int lane = 0; lane < S::kLanes; ++lane) before_first[lane] = lane - S::kLanes;
    for (Count query = 0; query < queries; ++query) {
      const bool all = state.begin == nullptr;
      const Vector begin = Vector{} + (all ? 0 : state.begin[query]);
      const Vector end = Vector{} + (all ? static_cast<float>(keys) : state.end[query]);
      Vector key = before_first;
      Vector greatest = Vector{} + state.largest[query];
      each(scores[query], keys, [&](Vector score) {
        score = masked(score, key += S::kLanes, begin, end);
        greatest = greater(greatest, score);
        return score;
      });
      float largest = greatest[0];
      for (int lane = 1; lane < S::kLanes; ++lane) largest = std::max(largest, +greatest[lane]);
      Vector totals{};
      each(scores[query], keys, [&](Vector score) {
        const Vector weight = power_of_two(score - largest);
        totals += weight;
        return weight;
      });
      const float shrink = power_of_two(std::exchange(state.largest[query], largest) - largest);
      state.shrink[query] = shrink;
      float total = shrink * state.total[query];
      for (int lane = 0; lane < S::kLanes; ++lane) total += totals[lane];
      state.total[query] = total;
    }
  });
}

}  // namespace ridgebench::cpu::attention
