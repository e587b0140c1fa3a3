#pragma once
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "backends/emulation/lowering/plan.hpp"

// How a family describes one of its chips, at one dtype, to the tiling search. Rates are per tick.
namespace ridgebench::emulation {

inline constexpr double kUnlimited = std::numeric_limits<double>::infinity();

[[nodiscard]] inline Ticks whole_ticks(double ticks) {
  return static_cast<Ticks>(std::ceil(ticks));
}

/// A unit that fills a ring of slots in a buffer, for the next unit to read.
struct Hop {
  int unit = 0;
  int buffer = 0;
  int slots = 2;
  Ticks latency = 0;
};

/// Tiles are stored and moved in whole multiples: of `inner` elements, and of `outer` such rows.
struct Padding {
  Count inner = 1;
  Count outer = 1;
  bool either_way = false;  ///< A matrix is transposed if that pads less; a vector wraps into rows.
};

/// Where a tensor stays. A unit reads and writes a resident one in place, with no transfer.
enum class Home : std::uint8_t { resident, cache, dram, host };

inline constexpr Count kSlicePeriod = 32768;

struct MemorySystem {
  double port_in = kUnlimited;  ///< Bytes, for one core.
  double port_out = kUnlimited;
  double cache_rate = kUnlimited;  ///< Bytes, for all cores, reads and writes together.
  double cache_bytes = 0;          ///< 0 for a scratchpad, which other tensors bypass.
  double dram_rate = kUnlimited;   ///< Bytes, shared in the same way.
  double host_rate = kUnlimited;   ///< Each way.
  Ticks start = 0;                 ///< The start-up time of every transfer.
  double miss_rate = kUnlimited;   ///< Bytes, for one core, from DRAM.
  /// The bytes that one core makes of an operand that is stored in a narrower format.
  double widening_rate = kUnlimited;
  double write_cost = 1;  ///< DRAM's time for a byte that the cache writes back, against a read.
  /// The cache's slices take addresses in turn, and repeat after `kSlicePeriod` bytes. Short rows
  /// that far apart crowd into a few of them, and their hits take longer by this share.
  double aliasing = 0;
};

/// A unit that moves an operand from its staging buffer to the edge of the array.
struct Feed {
  Hop hop;
  double rate = 1;  ///< Bytes.
};

/// A product's sizes, each padded to the granule.
struct MatrixOp {
  Count rows = 1;
  Count depth = 1;
  Count columns = 1;
  Count count = 1;  ///< Of such products in one instruction.

  [[nodiscard]] double macs() const {
    return real(count) * real(rows) * real(depth) * real(columns);
  }
};

/// For a type that the array lacks: the core rounds both operands to bf16 as it feeds them.
struct Conversion {
  double ticks = 0;  ///< For each element.
  /// Of the stationary operand's, the share that is not hidden behind the tile before.
  double stationary_share = 1;
  double depth_ticks = 0;  ///< To start on each further `tile_depth` of the depth.
  Count tile_depth = 1;
  /// The conversions make a block's unrolled code long. A kernel first fetches all but `code_kept`
  /// ticks' worth of it, at a cost of `code_fetch` ticks for each.
  double code_fetch = 0;
  Ticks code_kept = 0;

  [[nodiscard]] Ticks ticks_for(const MatrixOp& product) const {
    const auto [rows, depth, columns, count] = product;
    const double elements = real(depth) * (real(rows) + stationary_share * real(columns));
    const double starts = real((depth - 1) / tile_depth);
    return whole_ticks(real(count) * (elements * ticks + starts * depth_ticks));
  }
};

/// memory -> fetch -> feed -> multiply -> drain -> store -> memory
struct MatrixPath {
  Count cores = 1;
  Hop fetch_a;
  Hop fetch_b;
  Padding padding_a;
  Padding padding_b;
  std::optional<Feed> feed_a;
  std::optional<Feed> feed_b;
  Hop multiply;  ///< Its buffer holds the accumulators; the search sets its slots.
  Hop drain;
  std::optional<int> store;  ///< Absent if the drain writes to memory itself.
  double drain_lanes = 1;
  Ticks core_start = 0;  ///< Of `Target::launch`, what each core that stays idle saves.
  Ticks start = 0;       ///< The start-up time of every feed, multiply and drain.

  Conversion conversion;
  bool fractals =
      false;  ///< The operands and sums are stored as zZ, nZ and zN blocks of a granule.

  MatrixOp granule;
  double macs_per_tick = 1;
  /// One instruction's time. Set it only if that is more than its MACs take at the peak.
  std::function<Ticks(const MatrixOp&)> multiply_ticks;

  // What the search tries. They depend on the array alone; buffer sizes only filter them.
  std::vector<Count> row_tiles;
  std::vector<Count> column_tiles;
  std::vector<Count> depth_blocks;  ///< What one fetch covers.
  std::vector<Count> feed_bytes;    ///< Limits on one feed; if empty, a whole block.
  bool keeps_weights = false;       ///< A column tile's weights may stay while the rows pass.
  /// If set, the search tries only the largest blocks whose operands and sums fit in this.
  std::optional<Count> window_bytes;

  [[nodiscard]] Ticks ticks_for(const MatrixOp& product) const {
    return start +
           (multiply_ticks ? multiply_ticks(product) : whole_ticks(product.macs() / macs_per_tick));
  }
};

/// The format of the sums of such operands' products. Those of wider integers are shifted, so that
/// as many of them fit as of 8-bit ones.
[[nodiscard]] inline Encoding accumulator_for(Encoding a, Encoding b) {
  if (!a.integer()) return {Element::f32};
  const auto unit = [](Encoding format) { return format.quantum * (format.bytes() > 1 ? 256 : 1); };
  return {Element::int32, unit(a) * unit(b)};
}

/// Passes through the vector unit, beyond one for every instruction.
struct ExtraPasses {
  Count exp = 0;
  Count power = 0;
  std::array<Count, names(Activation{}).size()> activation{};
  Count f16 = 0;  ///< For each f16 operand, on a unit that lacks the type.
  Count f16_result = 0;
};

/// Assumed costs on a unit that builds other functions from simple arithmetic and an exponential.
inline constexpr ExtraPasses kComposedFunctions{1, 3, {0, 1, 2, 6, 8, 12, 7}};

/// To widen a stored element, the vector unit unpacks it and applies its scale.
inline constexpr double kWideningPasses = 2;

/// memory -> fetch -> compute -> store -> memory
struct VectorPath {
  Count cores = 1;
  Hop fetch;
  Hop compute;      ///< Its buffer holds results on their way out.
  int scratch = 0;  ///< The buffer for intermediate values.
  int store = 0;
  Padding padding;
  Count bytes_per_tick = 1;
  Count narrowest = 1;  ///< A lane's minimum width in bytes.
  Ticks start = 0;
  ExtraPasses passes;
  bool multiplies = false;  ///< It can also run GEMMs.
  Ticks launch = 0;         ///< Beyond `Target::launch`, for each kernel.
  /// For each reduction along the lanes: once in a kernel, and for each of its results.
  Ticks reduction_launch = 0;
  double across_lanes = 0;
  /// If set, the search tries only the largest tiles whose inputs and outputs fit in this.
  std::optional<Count> window_bytes = std::nullopt;
};

/// A unit that copies a block from one ring into the next.
struct Relay {
  Hop hop;
  double rate = 1;  ///< Bytes.
  Work per_byte{};
};

/// keys -> matrix -> `to_vector` -> softmax -> `to_matrix` -> matrix -> `to_vector` -> sums
struct AttentionPath {
  /// For a block of scores: scale and mask, maximum, difference, exponential, and sum.
  static constexpr Count kSoftmaxInstructions = 5;

  /// It fetches the queries as `a`, and the keys and values as `b`. It has no drain.
  MatrixPath matrix;
  VectorPath vector;
  Count vector_cores = 1;  ///< Beside each matrix unit. They share a block's rows.
  std::vector<Relay> to_vector{};
  std::vector<Relay> to_matrix{};
  /// The blocks by which the scores run ahead of the sums. Their weights wait in the ring of the
  /// first relay, or with none in the vector unit's, which needs one slot more than this.
  int lookahead = 1;

  // The library's kernel.
  Count block_rows = 1;  ///< The largest block of scores.
  Count block_keys = 1;
  Ticks step_ticks = 0;  ///< To set up the fetch of a block of keys.
  double row_ticks = 0;  ///< The same, for each row of a block of queries.
  /// Through the vector unit, for each score.
  double softmax_passes = real(kSoftmaxInstructions + vector.passes.exp);
  MemorySystem memory{};
  /// The share of `miss_rate` left where a task takes one head's rows from among those of others.
  double strided_share = 1;
};

struct Target {
  ChipLayout machine;
  Numerics numerics;
  MemorySystem memory;
  std::optional<MatrixPath> matrix;  ///< Absent for a dtype that the matrix unit lacks.
  VectorPath vector;
  AttentionPath attention;
  Ticks launch = 0;  ///< The launch overhead of every kernel.
  /// A kernel that the family runs before a layer's own, if it needs one.
  std::function<std::optional<CoreKernel>(const Layer&)> prologue;
};

struct Placed {
  Home home = Home::dram;
  Region region{};
  double hits = 0;  ///< For a tensor in DRAM: the share of it that hits in the cache.
};

/// What the tiling search needs beside its job.
struct Setting {
  const Target& target;
  const std::vector<JobTensor>& tensors;
  const std::vector<Placed>& placed;  ///< By tensor.
  bool revisit = false;
  bool with_operations = false;
};

/// The fastest kernel that fits.
struct Tiled {
  std::optional<CoreKernel> kernel = std::nullopt;
  double ticks = kUnlimited;
  std::optional<int> too_small = std::nullopt;  ///< With no kernel: a buffer that overflowed.
};

/// Each looks only for a kernel that is faster than `to_beat`.
[[nodiscard]] Tiled tile(const Contraction& job, const Setting& setting, double to_beat);
[[nodiscard]] Tiled tile(const VectorJob& job, const Setting& setting, double to_beat);
[[nodiscard]] Tiled tile(const AttentionJob& job, const Setting& setting, double to_beat);

}  // namespace ridgebench::emulation
