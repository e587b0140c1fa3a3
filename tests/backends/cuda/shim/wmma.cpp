// Built without instrumentation, for speed. It reaches a kernel's memory only through memcpy, which
// AddressSanitizer checks.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "controls.hpp"
#include "models/format.hpp"
#include "shim_wmma.hpp"

namespace shim {
namespace {

constexpr std::size_t kSide = 16;

std::size_t width_of(Format format) {
  return std::array{2, 2, 1, 4, 4}[static_cast<std::size_t>(format)];
}

bool holds_the_tile(const void* pointer, unsigned stride, Format format) {
  if (reinterpret_cast<std::uintptr_t>(pointer) % 32 != 0) fail("WMMA needs 32-byte alignment");
  if (stride * width_of(format) % 16 != 0) fail("WMMA needs a stride of a multiple of 16 bytes");
  agree_in_warp(pointer, stride);
  return thread_index.x % 32 == 0;
}

template <class T>
void transpose(void* tile) {
  T* x = static_cast<T*>(tile);
  for (std::size_t i = 0; i < kSide; ++i) {
    for (std::size_t j = 0; j < i; ++j) std::swap(x[i * kSide + j], x[j * kSide + i]);
  }
}

template <class Sum>
using Square = std::array<Sum, kTileElements>;

template <class Sum, class T, class Widen>
Square<Sum> widened(const void* tile, Widen widen) {
  Square<Sum> square;
  for (int i = 0; i < kTileElements; ++i) square[i] = widen(static_cast<const T*>(tile)[i]);
  return square;
}

Square<float> as_floats(const void* tile, Format format) {
  if (format == Format::f16) return widened<float, Half>(tile, half_to_float);
  if (format == Format::bf16) return widened<float, BFloat>(tile, bfloat_to_float);
  return widened<float, float>(tile, [](float x) { return x; });
}

template <class Sum>
Square<Sum> product(const Square<Sum>& a, const Square<Sum>& b, Square<Sum> c) {
  for (std::size_t i = 0; i < kSide; ++i) {
    for (std::size_t k = 0; k < kSide; ++k) {
      for (std::size_t j = 0; j < kSide; ++j)
        c[i * kSide + j] += a[i * kSide + k] * b[k * kSide + j];
    }
  }
  return c;
}

const auto kHalves = [] {
  std::array<float, 1U << 16U> table{};
  for (std::size_t bits = 0; bits < table.size(); ++bits)
    table[bits] = ridgebench::from_f16_bits(bits);
  return table;
}();

}  // namespace

float half_to_float(Half value) { return kHalves[value.bits]; }
float bfloat_to_float(BFloat value) {
  return std::bit_cast<float>(std::uint32_t{value.bits} << 16U);
}
Half float_to_half(float value) { return {ridgebench::f16_bits(value)}; }
BFloat float_to_bfloat(float value) { return {ridgebench::bf16_bits(value)}; }

void fill_tile(void* tile, Format format, const void* value) {
  if (format == Format::f16) {
    std::fill_n(static_cast<Half*>(tile), kTileElements, *static_cast<const Half*>(value));
  } else if (format == Format::f32) {
    std::fill_n(static_cast<float*>(tile), kTileElements, *static_cast<const float*>(value));
  } else {
    std::fill_n(static_cast<int*>(tile), kTileElements, *static_cast<const int*>(value));
  }
}

void load_tile(void* tile, Format format, const void* from, unsigned stride, bool by_column) {
  if (!holds_the_tile(from, stride, format)) return;
  const std::size_t width = width_of(format);
  note_tile_access("fragment load", from, stride * width, width);
  for (std::size_t row = 0; row < kSide; ++row) {
    std::memcpy(static_cast<char*>(tile) + row * kSide * width,
                static_cast<const char*>(from) + row * stride * width, kSide * width);
  }
  if (by_column) width == 1 ? transpose<signed char>(tile) : transpose<std::uint16_t>(tile);
}

void store_tile(void* to, unsigned stride, Format format, const void* tile) {
  if (!holds_the_tile(to, stride, format)) return;
  const std::size_t width = width_of(format);
  note_tile_access("fragment store", to, stride * width, width);
  for (std::size_t row = 0; row < kSide; ++row) {
    std::memcpy(static_cast<char*>(to) + row * stride * width,
                static_cast<const char*>(tile) + row * kSide * width, kSide * width);
  }
}

void multiply_tiles(void* d, const void* a, const void* b, const void* c, Format operands,
                    Format sums) {
  if (!holds_the_tile(nullptr, 0, sums)) return;
  ++counters().mmas;
  if (operands == Format::int8) {
    const auto same = [](int x) { return x; };
    const auto result = product(widened<int, signed char>(a, same),
                                widened<int, signed char>(b, same), widened<int, int>(c, same));
    std::ranges::copy(result, static_cast<int*>(d));
    return;
  }
  const auto result = product(as_floats(a, operands), as_floats(b, operands), as_floats(c, sums));
  if (sums == Format::f16) {
    std::ranges::transform(result, static_cast<Half*>(d), float_to_half);
  } else {
    std::ranges::copy(result, static_cast<float*>(d));
  }
}

}  // namespace shim
