#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "models/format.hpp"

// A plain systolic array, timed as SCALE-Sim 3 times it when memory never stalls.
namespace ridgebench::scalesim {

/// What stays in the cells: weights, outputs or inputs.
enum class Dataflow : std::uint8_t { ws, os, is };
constexpr auto names(Dataflow /*tag*/) { return std::array{"ws", "os", "is"}; }

struct Array {
  Count rows = 1;
  Count columns = 1;
  Dataflow dataflow = Dataflow::ws;
};

/// Inputs [m][k] times weights [k][n].
struct Shape {
  Count m = 1;
  Count n = 1;
  Count k = 1;
};

/// The part of a product that the array takes in one pass.
struct Fold {
  Shape first;
  Shape size;
};

/// How a product is cut into folds. Each takes the same cycles, however little of it is filled.
struct Folding {
  Folding(const Array& array, Shape whole);

  [[nodiscard]] Count folds() const { return product({passes.m, passes.n, passes.k}); }
  /// In running order: down the array's rows first.
  [[nodiscard]] Fold fold(Count index) const;
  /// SCALE-Sim gives the number of the last cycle, counted from 0.
  [[nodiscard]] Count cycles() const { return product({folds(), sum({load, stream, drain})}) - 1; }

  Shape whole;
  Shape tile;
  Shape passes;
  Count load = 0;    ///< Cycles to shift the stationary operand in.
  Count stream = 0;  ///< Cycles in which the first cell multiplies.
  Count drain = 0;   ///< Cycles until the last cell has done the same.
};

using Offsets = std::vector<Count>;

/// A matrix in SRAM. Any layout will do in which an address is a row's part plus a column's.
template <class Element>
struct Matrix {
  Element* data;
  std::span<const Count> rows;
  std::span<const Count> columns;

  Element& operator()(Count row, Count column) const { return data[rows[row] + columns[column]]; }
};

/// Adds inputs x weights to `sums`, fold by fold, and returns the cycles. Sums of int8 are exact,
/// and the others are rounded to f32.
Count multiply(const Array& array, DType dtype, const Matrix<const float>& inputs,
               const Matrix<const float>& weights, const Matrix<double>& sums);

}  // namespace ridgebench::scalesim
