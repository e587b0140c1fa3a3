#pragma once
#include <array>
#include <cstdint>
#include <initializer_list>

#include "models/count.hpp"

namespace ridgebench::emulation {

/// The loops of a convolution. Every job uses a subset: a GEMM has its rows along `kX`, its depth
/// along `kChannel` and its columns along `kColumn`. This order is row-major for a GEMM's operands.
enum Axis : std::uint8_t {
  kStep,
  kGroup,
  kImage,
  kZ,
  kY,
  kX,
  kTapZ,
  kTapY,
  kTapX,
  kChannel,
  kColumn
};
inline constexpr int kAxes = kColumn + 1;

using AxisSet = unsigned;
[[nodiscard]] constexpr AxisSet only(int axis) { return 1U << static_cast<unsigned>(axis); }
[[nodiscard]] constexpr bool has(AxisSet axes, int axis) { return (axes & only(axis)) != 0; }

inline constexpr AxisSet kRows = only(kImage) | only(kZ) | only(kY) | only(kX);
inline constexpr AxisSet kTaps = only(kTapZ) | only(kTapY) | only(kTapX);
inline constexpr AxisSet kDepth = kTaps | only(kChannel);  ///< The reduction axes.
inline constexpr AxisSet kParallel = only(kGroup) | kRows | only(kColumn);

using Shape = std::array<Count, kAxes>;
using Position = std::array<Count, kAxes>;

/// A multiple of an axis, or in `shape_of`, its extent.
struct Term {
  int axis = kStep;
  Count factor = 0;
};
using Terms = std::array<Term, 3>;

/// 1 along every axis that is not named.
[[nodiscard]] constexpr Shape shape_of(std::initializer_list<Term> extents) {
  Shape shape{};
  shape.fill(1);
  for (const auto& [axis, extent] : extents) shape[axis] = extent;
  return shape;
}

/// `shape` along `axes`, and `rest` along the others.
[[nodiscard]] constexpr Shape along(AxisSet axes, const Shape& shape, Shape rest = shape_of({})) {
  for (int axis = 0; axis < kAxes; ++axis) {
    if (has(axes, axis)) rest[axis] = shape[axis];
  }
  return rest;
}

[[nodiscard]] constexpr Count volume(const Shape& shape, AxisSet axes = ~0U) {
  Count cells = 1;
  for (int axis = 0; axis < kAxes; ++axis) cells *= has(axes, axis) ? shape[axis] : 1;
  return cells;
}

/// How many tiles cover `extent` along `axes`.
[[nodiscard]] constexpr double tile_count(const Shape& extent, const Shape& tile,
                                          AxisSet axes = ~0U) {
  double tiles = 1;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (has(axes, axis) && tile[axis] < extent[axis])
      tiles *= real(ceil_div(extent[axis], tile[axis]));
  }
  return tiles;
}

}  // namespace ridgebench::emulation
