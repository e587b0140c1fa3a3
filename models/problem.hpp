#pragma once
#include <array>
#include <cstdint>
#include <vector>

#include "models/format.hpp"
#include "models/layer.hpp"

namespace ridgebench {

/// Operand numbers, by layer kind. `layer.hpp` gives their shapes, `elastic_scheme.hpp` the
/// elastic ones.
namespace operand {
inline constexpr int kInput = 0;         // Every kind but embedding; attention's q, a stencil's u.
inline constexpr int kWeights = 1;       // Gemm, conv, recurrent; an embedding's table.
inline constexpr int kBias = 2;          // Gemm, conv, recurrent.
inline constexpr int kResidual = 3;      // Gemm, conv.
inline constexpr int kStateWeights = 3;  // Recurrent.
inline constexpr int kFirstState = 4;    // Recurrent.
inline constexpr int kKeys = 1;          // Attention.
inline constexpr int kValues = 2;        // Attention.
inline constexpr int kGate = 1;          // Moe.
inline constexpr int kUp = 2;            // Moe.
inline constexpr int kDown = 3;          // Moe.
inline constexpr int kScale = 1;         // Layer and batch normalisation.
inline constexpr int kShift = 2;         // Layer and batch normalisation.
inline constexpr int kOther = 1;         // Eltwise with an op.
inline constexpr int kPrevious = 1;      // A wave's u_old.
inline constexpr int kMedium = 2;        // A wave's m.
}  // namespace operand

/// A bound on the values inside an expert, which sets their scale in int8.
inline constexpr double kExpertRange = 8;

struct OperandValues {
  Count elements = 0;     ///< 0 for an operand that this layer lacks.
  double range = 1;       ///< A power of two above every magnitude.
  bool positive = false;  ///< A material: within [range / 2, range).
};

/// A layer with its data. Each element is a hash of its position, so the reference can sample a
/// layer of any size without storing it. Every value is exact in the dtype.
///
/// An int8 tensor stores value / quantum. Sums are exact, and the output is rounded to its own
/// quantum and saturates.
class Problem {
 public:
  Problem(const Layer& layer, DType dtype, std::uint64_t seed = 1);

  [[nodiscard]] const Layer& layer() const { return layer_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const std::vector<OperandValues>& operands() const { return operands_; }
  [[nodiscard]] Count elements(int operand) const { return operands_[operand].elements; }
  [[nodiscard]] const OperandValues& output() const { return output_; }

  /// Bytes of all operands and the output, as a real number since it may pass 64 bits.
  [[nodiscard]] double footprint() const;

  /// What one stored unit is worth: 1 for floating-point dtypes.
  [[nodiscard]] double quantum(const OperandValues& tensor) const {
    return dtype_ == DType::int8 ? tensor.range / 128 : 1;
  }

  [[nodiscard]] double value(int operand, Count index) const {
    const OperandValues& tensor = operands_[operand];
    const auto draw = static_cast<std::int64_t>(hash(operand, index) >> (63 - bits_));
    const std::int64_t full = std::int64_t{1} << bits_;
    const std::int64_t units = tensor.positive ? full / 2 + draw / 4 : draw - full + (draw == 0);
    return static_cast<double>(units) * unit_ * tensor.range;
  }

  /// Stores `count` elements from `first` on, in the dtype, at the start of `array`.
  void fill(int operand, Count first, Count count, void* array) const;

  /// The table row that an embedding reads for element `position` of its [lookups][bag] indices.
  [[nodiscard]] Count table_row(Count position) const;

 private:
  /// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
  [[nodiscard]] std::uint64_t hash(int operand, Count index) const {
    std::uint64_t x = (seed_ + static_cast<std::uint64_t>(operand)) * 0xd1342543de82ef95U +
                      static_cast<std::uint64_t>(index) * 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31U);
  }

  Layer layer_;
  DType dtype_;
  std::uint64_t seed_;
  int bits_;
  double unit_;
  std::vector<OperandValues> operands_;
  OperandValues output_;
};

}  // namespace ridgebench
