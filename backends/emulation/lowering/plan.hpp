#pragma once
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "backends/emulation/engine/program.hpp"
#include "models/problem.hpp"

// A layer as jobs on tensors, before any tiling: matrix products, vector expressions, and
// attention.
namespace ridgebench::emulation {

enum class Role : std::uint8_t { weights, activations, temporary };

/// The bytes that each of a kernel's operands takes off the chip, for each byte on it. An operand
/// in another format than the arithmetic's is converted as it crosses, and keeps its values.
struct Packing {
  double inputs = 1;
  double kv_cache = 1;
  double weights = 1;
  double outputs = 1;
  /// Earlier steps left the keys and values, which then count as weights.
  bool kept_cache = false;
};

struct JobTensor {
  Role role = Role::activations;
  Encoding format{};
  Count elements = 0;
  double range = 1;                        ///< A bound on the values' magnitude.
  std::function<double(Count)> initial{};  ///< Empty if the program writes it first.
  double packing = 1;                      ///< As in `Packing`.

  [[nodiscard]] Count bytes() const { return product({elements, format.bytes()}); }
  /// What it takes in DRAM.
  [[nodiscard]] double stored_bytes() const { return real(bytes()) * packing; }
};

/// One coordinate of a tensor: origin + `terms` x the job's position, and up to `halo` beyond.
struct Dim {
  Count limit = 1;
  Terms terms{};
  Count origin = 0;
  Count halo = 0;
  Count stride = 0;      ///< In elements; `dense` sets it.
  bool indexed = false;  ///< It indexes the access's `rows`, as in an embedding.
};

struct Access {
  int tensor = 0;
  std::vector<Dim> dims;
  Count offset = 0;
  double fill = 0;                         ///< The value outside the limits.
  std::optional<int> rows = std::nullopt;  ///< A tensor of row numbers.

  /// The axes that its address depends on.
  [[nodiscard]] AxisSet axes() const;
};

/// An access to a row-major tensor whose sizes are the dims' limits.
[[nodiscard]] Access dense(int tensor, std::vector<Dim> dims, Count offset = 0);

/// A dim that is one axis.
[[nodiscard]] inline Dim by(int axis, Count limit) { return {limit, {{{axis, 1}}}}; }

/// out = finish(sum over the depth of a x b, extra). `b` is the stationary operand.
struct Contraction {
  Shape extent;
  Access a;
  Access b;
  Access out;
  Function finish{};
  std::optional<Access> extra = std::nullopt;
  /// The taps are gathered side by side on their way to the array. Otherwise each is padded to its
  /// depth.
  bool gathers_taps = false;
};

/// One value of a vector expression: a load, or a function of earlier values.
struct Value {
  std::optional<int> input = std::nullopt;  ///< For a load, which of the job's inputs.
  std::array<Count, 3> shift{};             ///< For a load, into the halo of the last three dims.
  Function function{};
  int a = -1;
  int b = -1;
  AxisSet axes = 0;  ///< The axes along which it varies.
  double range = 1;
  std::optional<int> output = std::nullopt;  ///< The job's output that receives it, if any.
};

struct VectorJob {
  Shape extent;
  std::vector<Access> inputs{};
  std::vector<Access> outputs{};
  std::vector<Value> values{};  ///< In dependency order.
};

/// softmax(queries x keys) x values in one kernel, which keeps the scores in its cores.
struct AttentionJob {
  Attention layer;
  int queries = 0;
  int keys = 0;
  int values = 0;
  int weights = 0;  ///< An empty tensor, which gives the softmax's weights their format.
  int out = 0;
  /// The parts into which each row's keys are split among cores. With several, `out` gets for each
  /// row and part the weighted sums, then the largest score, and then the total of the weights.
  Count splits = 1;

  [[nodiscard]] Count out_width() const { return splits > 1 ? layer.dim + 2 : layer.dim; }
};

using Job = std::variant<Contraction, VectorJob, AttentionJob>;

struct Phase {
  std::vector<Job> jobs;
  Span steps{};
  bool revisit = false;     ///< An earlier phase has read the same weights.
  bool one_launch = false;  ///< The jobs are parts of one kernel.
};

struct JobPlan {
  std::string name;  ///< "banded"
  std::vector<JobTensor> tensors{};
  std::vector<Phase> phases{};
  int output = 0;  ///< The tensor whose first elements are the layer's output.
};

/// What lowering needs to know of a device.
struct Numerics {
  Encoding storage;          ///< The request's dtype; each tensor sets its own quantum.
  bool fixed_point = false;  ///< It has no floating point, so intermediates are integers too.
  Count array_depth = 1;     ///< The matrix unit's depth, for packing groups and bands.

  /// If set, a GEMM's result lies whichever way pads it less to tiles of so many rows and columns,
  /// and the operand that spans its columns is the stationary one.
  std::optional<std::array<Count, 2>> result_tile = std::nullopt;
  bool weights_by_output = false;   ///< A GEMM's weights are stored [n][k], as PyTorch has them.
  bool joins_taps = false;          ///< With few channels, a row of taps may merge with them.
  bool drains_any_function = true;  ///< If false, a GEMM's epilogue is only scale, bias and ReLU.
  std::optional<Element> activations = std::nullopt;  ///< For an int8 layer, another integer type.
  std::optional<Element> weights = std::nullopt;
  Count matrix_cores = 1;  ///< Those among which a long sum may be split.

  /// The format of values passed between two jobs: 16 bits, or f32 in an f32 layer.
  [[nodiscard]] Encoding between_jobs(double range) const;
  /// The 32-bit format used inside the core, and for state that must not drift.
  [[nodiscard]] Encoding precise(double range) const;
};

/// The ways to compute a layer; the compiler takes the fastest that the device can run.
[[nodiscard]] std::vector<JobPlan> lower(const Problem& problem, const Packing& packing,
                                         const Numerics& numerics);

/// The same product, for the vector unit.
[[nodiscard]] VectorJob as_vector_job(const Contraction& job,
                                      const std::vector<JobTensor>& tensors);

}  // namespace ridgebench::emulation
