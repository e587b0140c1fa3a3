#include "backends/analytic/gpu_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/memory_limits.hpp"
#include "models/elastic_scheme.hpp"

namespace ridgebench::analytic {
namespace {

constexpr std::size_t kL2 = 0;
constexpr std::size_t kDram = 1;
constexpr double kTileDepth = 32;  // The slice of k that a block stages in shared memory.

/// Elements that a kernel moves, by where they start or end.
struct Traffic {
  double l2 = 0;
  double dram = 0;
};

struct Product {
  double m, n, k;
  double batch = 1;
};

double whole_steps(double value, double step) { return std::ceil(value / step); }

/// Prices the kernels of one request.
class Estimator {
 public:
  Estimator(const Device& device, const Roofs& roofs, const Request& request)
      : device_(device),
        roofs_(roofs),
        dtype_(request.problem.dtype()),
        counts_(counts_of(request.problem.layer())),
        residence_(residence_in(roofs.levels, counts_, dtype_, request.cache)) {}

  [[nodiscard]] Residence residence() const { return residence_; }

  double operator()(const Gemm& gemm) const {
    return matrix_kernel({real(gemm.m), real(gemm.n), real(gemm.k), real(gemm.batch)},
                         compulsory());
  }

  /// An implicit GEMM; with few channels in a group, a direct kernel is faster.
  double operator()(const Conv& conv) const {
    const double columns = real(conv.out / conv.groups);
    const double depth = real(counts_.weights / conv.out);
    const double rows = real(counts_.macs) / real(counts_.weights);
    return std::min(matrix_kernel({rows, columns, depth, real(conv.groups)}, compulsory()),
                    plain_kernel(real(counts_.ops), compulsory()));
  }

  /// One product for all inputs; then for each step a skinny product and a gate kernel.
  double operator()(const Recurrent& rnn) const {
    const double batch = real(rnn.batch);
    const double steps = real(rnn.steps);
    const double columns = real(rnn.gates() * rnn.hidden);
    const double gates = batch * columns;
    double time = 0;
    if (rnn.input > 0) {
      Traffic traffic = weights(real(rnn.input) * columns);
      add(traffic, residence_.activations, real(counts_.inputs));
      add(traffic, level_of(steps * gates), steps * gates);
      time += matrix_kernel({steps * batch, columns, real(rnn.input)}, traffic);
    }
    const Product step{batch, columns, real(rnn.state)};
    Traffic later;  // After the first step, the weights stay in L2 if they fit.
    add(later, level_of(step.k * columns), step.k * columns);
    time +=
        matrix_kernel(step, weights(step.k * columns)) + (steps - 1) * matrix_kernel(step, later);

    Traffic gating{.l2 = gates};
    add(gating, level_of(steps * gates), gates);
    add(gating, residence_.activations, batch * real(rnn.hidden));
    return real(rnn.directions) * (time + steps * plain_kernel(10 * gates, gating));
  }

  /// Two products and a softmax, with the scores in memory between them.
  double operator()(const Attention& attention) const {
    const Product first{real(attention.q), real(attention.kv), real(attention.dim),
                        real(attention.batch * attention.heads)};
    const double scores = first.batch * first.m * first.n;
    Traffic half;
    add(half, residence_.activations, real(counts_.inputs + counts_.outputs) / 2);
    add(half, level_of(scores), scores);
    Traffic softmax;
    add(softmax, level_of(scores), 2 * scores);
    return matrix_kernel(first, half) + plain_kernel(5 * scores, softmax) +
           matrix_kernel({first.m, first.k, first.n, first.batch}, half);
  }

  double operator()(const Stencil& stencil) const {
    const double steps = real(stencil.steps);
    return steps * plain_kernel(real(counts_.ops) / steps, compulsory());
  }

  /// A sweep for the velocities and one for the stresses.
  double operator()(const Elastic& layer) const {
    const double cells = real(layer.grid.cells());
    const auto sweep = [&](double ops, double words) {
      Traffic traffic;
      add(traffic, residence_.activations, words * cells);
      return plain_kernel(ops * cells, traffic);
    };
    return real(layer.steps) * (sweep(57, 13) + sweep(elastic::kOpsPerCell - 57, 17));
  }

  double operator()(const Pool& /*pool*/) const { return one_pass(); }
  double operator()(const Norm& /*norm*/) const { return one_pass(); }
  double operator()(const Eltwise& /*eltwise*/) const { return one_pass(); }
  double operator()(const Embedding& /*embedding*/) const { return one_pass(); }

 private:
  static void add(Traffic& traffic, std::size_t level, double elements) {
    (level == kL2 ? traffic.l2 : traffic.dram) += elements;
  }

  [[nodiscard]] std::size_t level_of(double elements) const {
    return elements * real(width_of(dtype_)) <= roofs_.levels[kL2].capacity_bytes ? kL2 : kDram;
  }

  [[nodiscard]] Traffic weights(double elements) const {
    Traffic traffic;
    add(traffic, residence_.weights, elements);
    return traffic;
  }

  [[nodiscard]] Traffic compulsory() const {
    Traffic traffic = weights(real(counts_.weights));
    add(traffic, residence_.activations, real(counts_.inputs + counts_.outputs));
    return traffic;
  }

  [[nodiscard]] double memory_time(Traffic traffic) const {
    const double bytes = real(width_of(dtype_)) / device_["bandwidth_efficiency"];
    return bytes * std::max(traffic.dram / roofs_.levels[kDram].bandwidth.value,
                            (traffic.l2 + traffic.dram) / roofs_.levels[kL2].bandwidth.value);
  }

  [[nodiscard]] double sustained(DType dtype) const {
    return roofs_.compute.at(dtype).value * device_["compute_efficiency"];
  }

  [[nodiscard]] double one_pass() const { return plain_kernel(real(counts_.ops), compulsory()); }

  /// Without tensor cores, f16 is widened and computed as f32.
  [[nodiscard]] double plain_kernel(double ops, Traffic traffic) const {
    const double rate = sustained(dtype_ == DType::f16 ? DType::f32 : dtype_);
    return roofs_.launch.value + std::max(ops / rate, memory_time(traffic));
  }

  /// The best of the usual block tiles, each with k whole or split. Small tiles waste less on edges
  /// and fill more SMs, but read more from L2.
  [[nodiscard]] double matrix_kernel(const Product& product, Traffic traffic) const {
    const double sms = device_["sms"];
    const double rate_per_sm = sustained(dtype_) / sms;
    double best = std::numeric_limits<double>::infinity();
    for (const double rows : {16, 32, 64, 128, 256}) {
      for (const double columns : {32, 64, 128}) {
        for (const double splits : {1, 2, 4, 8, 16}) {
          const double down = whole_steps(product.m, rows);
          const double across = whole_steps(product.n, columns);
          const double waves = whole_steps(product.batch * down * across * splits, sms);
          const double depth = whole_steps(product.k / splits, kTileDepth) * kTileDepth;
          const double staged = product.batch * product.k * (product.m * across + product.n * down);
          const double partials = 4 * (splits - 1) * product.batch * product.m * product.n;
          const double memory =
              memory_time({std::max(traffic.l2, staged - traffic.dram) + partials, traffic.dram});
          best = std::min(best, std::max(waves * 2 * rows * columns * depth / rate_per_sm, memory));
        }
      }
    }
    return roofs_.launch.value + best;
  }

  const Device& device_;
  const Roofs& roofs_;
  DType dtype_;
  Counts counts_;
  Residence residence_;
};

}  // namespace

GpuModel::GpuModel(Device device) : Backend(std::move(device)) {
  const Device& gpu = this->device();
  for (const char* key : {"compute_efficiency", "bandwidth_efficiency"}) {
    if (gpu[key] > 1) throw InputError(concat("'", key, "' must be at most 1, not ", gpu[key]));
  }
  const double sm_cycles = real(gpu.whole("sms")) * gpu["clock_mhz"] * 1e6;
  for (const DType dtype : {DType::f64, DType::f32, DType::f16}) {
    roofs_.compute[dtype] = {2 * sm_cycles * gpu[concat(dtype, "_macs_per_sm_cycle")]};
  }
  // Everything passes through L2, so a file that speeds DRAM past it is held to L2's rate.
  roofs_.levels = {{"l2", {gpu["l2_bandwidth_gb_s"] * 1e9}, gpu["l2_mib"] * kMiB},
                   {"dram", {gpu["memory_bandwidth_gb_s"] * 1e9}}};
  roofs_.launch = {gpu["launch_us"] * 1e-6};
}

std::vector<std::string> GpuModel::implementations(const Layer& /*layer*/) const {
  return {"analytic"};
}

Answer GpuModel::prepare(const Request& request) const {
  const Problem& problem = request.problem;
  if (!roofs_.compute.contains(problem.dtype())) {
    return Refusal{
        concat(device().name, " is modelled in f64, f32 and f16, not ", problem.dtype())};
  }
  if (auto refusal = refuse_if_too_large(problem.footprint(), device())) return *refusal;
  const Estimator estimator(device(), roofs_, request);
  return Prediction{.account = {"analytic"},
                    .time = {std::visit(estimator, problem.layer())},
                    .residence = estimator.residence()};
}

}  // namespace ridgebench::analytic
