#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "backends/emulation/engine/shape.hpp"
#include "models/dtype.hpp"
#include "models/layer.hpp"

// What an instruction does to the buffers.
namespace ridgebench::emulation {

enum class Element : std::uint8_t { f32, f16, bf16, int8, int16, int32 };

/// An integer element stands for its value times `quantum`; it rounds to even and saturates.
struct Format {
  Element element = Element::f32;
  double quantum = 1;

  [[nodiscard]] Count bytes() const {
    return std::array{4, 2, 2, 1, 2, 4}[static_cast<std::size_t>(element)];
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

struct View {
  Region region;  ///< In a ring, the first slot.
  Format format;
  Count offset = 0;  ///< In elements.
  std::vector<ViewDim> dims{};
  double fill = 0;
  /// In a ring: the flag whose last wait gave this unit its slot. Positions count from that wait.
  std::optional<int> anchor = std::nullopt;
  Count slot_bytes = 0;
  Count latency = 0;  ///< Ticks after a write has been issued until the slot holds it.
  std::optional<RowList> rows = std::nullopt;
};

enum class Opcode : std::uint8_t {
  affine,    ///< a x scalar + offset; a copy by default.
  axpy,      ///< a x scalar + b
  multiply,  ///< a x scalar x b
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
  /// Over the depth axes. It starts afresh where the loops are at depth 0, and else accumulates.
  Reduce reduce = Reduce::none;
};

struct Operation {
  Function function;
  Shape extent;
  View result;
  View a;
  std::optional<View> b = std::nullopt;
};

}  // namespace ridgebench::emulation
