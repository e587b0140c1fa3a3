#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "backends/emulation/engine/shape.hpp"
#include "models/format.hpp"
#include "models/layer.hpp"

// What an instruction does to the buffers.
namespace ridgebench::emulation {

enum class Element : std::uint8_t { f32, f16, bf16, e4m3, int8, uint8, int16, int32 };

/// An integer element stands for (its value - `zero`) x `quantum`; it rounds to even and saturates.
/// So does one of e4m3, whose `quantum` is its tensor's scale.
struct Encoding {
  Element element = Element::f32;
  double quantum = 1;
  int zero = 0;

  [[nodiscard]] Count bytes() const {
    return std::array{4, 2, 2, 1, 1, 1, 2, 4}[static_cast<std::size_t>(element)];
  }
  [[nodiscard]] bool integer() const { return element >= Element::int8; }
};

struct Region {
  int buffer = 0;
  Count base = 0;
  Count bytes = 0;
};

/// One coordinate of a view: origin + `follow` x the loops' position + `step` x the index within
/// the instruction. Outside [0, limit), a read gives the view's fill and a write is dropped.
struct ViewDim {
  Count limit = 1;
  Count stride = 0;  ///< In elements.
  Count origin = 0;
  Terms follow{};
  Terms step{};
  bool indexed = false;  ///< It addresses the view's list of rows, not its data.
};

/// A list of int32 row numbers, and the elements in a row.
struct RowList {
  Region region;
  Count row_stride = 0;
};

/// A matrix stored as small blocks, each contiguous. Da Vinci's names give the order of the
/// elements in a block and then of the blocks, z for row-major and n for column-major: zZ, nZ, zN.
struct Fractals {
  Count rows = 1;  ///< One block's size.
  Count columns = 1;
  bool elements_by_column = false;
  bool blocks_by_column = false;
  Count matrix_rows = 1;  ///< Whole blocks.
  Count matrix_columns = 1;

  /// The stored position of the element with this row-major index.
  [[nodiscard]] Count place(Count index) const {
    const Count row = index / matrix_columns;
    const Count column = index % matrix_columns;
    const Count block = blocks_by_column
                            ? column / columns * (matrix_rows / rows) + row / rows
                            : row / rows * (matrix_columns / columns) + column / columns;
    return block * rows * columns + (elements_by_column ? column % columns * rows + row % rows
                                                        : row % rows * columns + column % columns);
  }
};

struct View {
  Region region;  ///< In a ring, the first slot.
  Encoding format;
  Count offset = 0;  ///< In elements.
  std::vector<ViewDim> dims{};
  double fill = 0;
  /// For a view into a ring buffer: the flag whose last wait gave this unit its slot. Positions are
  /// relative to that wait.
  std::optional<int> anchor = std::nullopt;
  Count slot_bytes = 0;
  Count latency = 0;  ///< From issuing a write until the slot holds the data.
  std::optional<RowList> rows = std::nullopt;
  std::optional<Fractals> fractals = std::nullopt;  ///< The dims address it as if row-major.
};

enum class Opcode : std::uint8_t {
  none,      ///< Takes time only; a later instruction computes the values.
  affine,    ///< a x scalar + offset; a copy by default.
  axpy,      ///< a x scalar + b
  multiply,  ///< a x scalar x b
  maximum,   ///< The larger of a and b.
  exp,
  power,   ///< a ^ scalar
  matmul,  ///< Rows x depth times depth x columns, summed in the result's format.
};

enum class Reduce : std::uint8_t { none, sum, max };

struct Function {
  Opcode code = Opcode::affine;
  double scalar = 1;
  double offset = 0;
  Activation act = Activation::none;
  /// Reduces over the depth axes. It starts afresh where the loops are at depth 0, and otherwise
  /// accumulates.
  Reduce reduce = Reduce::none;
};

struct Operation {
  Function function;
  Shape extent;
  View result;
  View a;
  std::optional<View> b = std::nullopt;
  bool in_bf16 = false;  ///< A matmul first rounds both operands to bf16.
};

[[nodiscard]] inline Operation only_time() {
  return {.function = {Opcode::none}, .extent = {}, .result = {}, .a = {}};
}

}  // namespace ridgebench::emulation
