#pragma once
#include <cstdint>
#include <type_traits>

#include "threads.hpp"

// WMMA for 16 x 16 x 16. The elements of a fragment are in no specified lane, so here lane 0 holds
// them all, and the others only show that they came along.
namespace shim {

enum class Format : std::uint8_t { f16, bf16, int8, f32, int32 };

struct Half {
  static constexpr Format kFormat = Format::f16;
  std::uint16_t bits;
};

struct BFloat {
  static constexpr Format kFormat = Format::bf16;
  std::uint16_t bits;
};

template <class T>
constexpr Format format_of() {
  if constexpr (std::is_class_v<T>) {
    return T::kFormat;
  } else {
    return std::is_same_v<T, float> ? Format::f32 : sizeof(T) == 1 ? Format::int8 : Format::int32;
  }
}

inline constexpr int kTileElements = 256;

float half_to_float(Half value);
float bfloat_to_float(BFloat value);
Half float_to_half(float value);
BFloat float_to_bfloat(float value);

void fill_tile(void* tile, Format format, const void* value);
void load_tile(void* tile, Format format, const void* from, unsigned stride, bool by_column);
void store_tile(void* to, unsigned stride, Format format, const void* tile);
void multiply_tiles(void* d, const void* a, const void* b, const void* c, Format operands,
                    Format sums);

}  // namespace shim

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t : std::uint8_t { mem_row_major };

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment {
  static_assert(M == 16 && N == 16 && K == 16);
  static constexpr int num_elements = shim::kTileElements;
  T x[num_elements];
};

template <class Use, class T, class Layout = void>
using Tile = fragment<Use, 16, 16, 16, T, Layout>;

template <class T>
void fill_fragment(Tile<accumulator, T>& tile, const T& value) {
  shim::fill_tile(tile.x, shim::format_of<T>(), &value);
}

template <class Use, class T, class Layout>
void load_matrix_sync(Tile<Use, T, Layout>& tile, const T* from, unsigned stride) {
  static_assert(!std::is_void_v<Layout>);
  shim::load_tile(tile.x, shim::format_of<T>(), from, stride, std::is_same_v<Layout, col_major>);
}

template <class T>
void load_matrix_sync(Tile<accumulator, T>& tile, const T* from, unsigned stride,
                      layout_t /*rows*/) {
  shim::load_tile(tile.x, shim::format_of<T>(), from, stride, false);
}

template <class T>
void store_matrix_sync(T* to, const Tile<accumulator, T>& tile, unsigned stride,
                       layout_t /*rows*/) {
  shim::store_tile(to, stride, shim::format_of<T>(), tile.x);
}

template <class Sum, class T, class Left, class Right>
void mma_sync(Tile<accumulator, Sum>& d, const Tile<matrix_a, T, Left>& a,
              const Tile<matrix_b, T, Right>& b, const Tile<accumulator, Sum>& c) {
  shim::multiply_tiles(d.x, a.x, b.x, c.x, shim::format_of<T>(), shim::format_of<Sum>());
}

}  // namespace nvcuda::wmma
