#include "backends/analytic/cpu_model.hpp"

#include <algorithm>
#include <limits>

namespace ridgebench::analytic {
namespace {

constexpr std::size_t kL2 = 0;
constexpr std::size_t kL3 = 1;
constexpr std::size_t kDram = 2;

/// The multiples to which one instruction pads a product.
struct Step {
  double rows, columns, depth;
};

Roofs roofs_of(const Device& cpu, CpuDesign design) {
  const double cores = real(cpu.whole("cores"));
  const double cycles = cores * cpu["clock_mhz"] * 1e6;
  const double l2 = cores * cpu["l2_kib"] * kKiB;
  const double l3 = cpu["l3_mib"] * kMiB;
  return {.compute = peaks(cpu, "_macs_per_core_cycle", cycles),
          .levels = {{"l2", {cycles * cpu["l2_bytes_per_core_cycle"]}, l2},
                     {"l3",
                      {cycles * cpu["l3_bytes_per_core_cycle"]},
                      design.inclusive_l3 ? std::max(l2, l3) : l2 + l3},
                     {"dram", {cpu["memory_bandwidth_gb_s"] * 1e9}}},
          .launch = {cpu["fork_join_us"] * 1e-6}};
}

}  // namespace

CpuModel::CpuModel(const Device& cpu, CpuDesign design)
    : Model(cpu, roofs_of(cpu, design)),
      design_(design),
      cores_(cpu["cores"]),
      vector_bytes_(real(cpu.whole("vector_bytes"))),
      compute_efficiency_(cpu.share("compute_efficiency")),
      amx_efficiency_(design.amx ? cpu.share("amx_efficiency") : 1),
      bandwidth_efficiency_(cpu.share("bandwidth_efficiency")) {
  if (cpu.whole("vector_bytes") % width_of(DType::f64) != 0) {
    throw InputError(concat("'vector_bytes' must be a multiple of 8, not ", vector_bytes_));
  }
}

// The cores share the outputs as a grid of blocks, of whichever shape is fastest. k is not split.
Cost CpuModel::product(const Product& product, DType dtype) const {
  const double width = real(width_of(dtype));
  const bool amx = design_.amx && (dtype == DType::bf16 || dtype == DType::int8);
  // An AMX tile is 16 rows of 64 bytes. A vector holds sums of 4 bytes or more, and int8 fills each
  // with four products.
  const Step step =
      amx ? Step{16, 16, 64 / width}
          : Step{1, vector_bytes_ / std::max(width, 4.0), dtype == DType::int8 ? 4.0 : 1.0};
  const double depth = product.taps * padded(product.k, step.depth);
  const double core_macs_per_s =
      peak_macs_per_s(dtype) / cores_ * (amx ? amx_efficiency_ : compute_efficiency_);
  const double issued =
      product.batch * padded(product.m, step.rows) * padded(product.n, step.columns) * depth;
  // A core works on squares of the three matrices that fit its L2 together.
  const double side = std::sqrt(levels()[kL2].capacity_bytes / cores_ / (3 * width));
  const Operands& operands = product.operands;
  const double smaller = std::min(operands.input.bytes, operands.weights.bytes) / product.batch;
  // If L3 cannot keep even the smaller operand, it keeps squares of all three.
  const double l3_bytes = levels()[kL3].capacity_bytes;
  const double l3_side = std::sqrt(l3_bytes / (3 * width));
  const auto reread = [&](double input_passes, double weight_passes) {
    return operands.input.bytes * (input_passes - 1) + operands.weights.bytes * (weight_passes - 1);
  };
  Traffic once = traffic_of(operands);
  if (smaller > l3_bytes) {
    once[kDram] += reread(pieces(product.n, l3_side), pieces(product.m, l3_side));
  }

  Cost best{.seconds = std::numeric_limits<double>::infinity()};
  const double team = std::max(1.0, std::floor(cores_ / product.batch));  // For one product.
  const auto consider = [&](double cuts_down, double cuts_across) {
    const double rows = padded(product.m / cuts_down, step.rows);
    const double columns = padded(product.n / cuts_across, step.columns);
    const double down = pieces(product.m, rows);
    const double across = pieces(product.n, columns);
    const double blocks = product.batch * down * across;
    const double waves = pieces(blocks, cores_);
    const double again = reread(across * pieces(columns, side), down * pieces(rows, side));
    const Traffic traffic{once[kL2] + again, once[kL3] + again, once[kDram]};
    Cost cost =
        loop(waves * rows * columns * depth / core_macs_per_s + vector_s(product.fused_ops, dtype),
             traffic, blocks / (waves * cores_));
    cost.tiling = {.rows = rows, .columns = columns, .waves = waves};
    if (cost.seconds < best.seconds) best = cost;
  };
  for (Count few = 1; real(few * few) <= team; ++few) {
    const double many = std::floor(team / real(few));
    consider(real(few), many);
    consider(many, real(few));
  }
  best.activity.macs = issued;
  best.activity.vector_ops = product.fused_ops;
  return best;
}

Cost CpuModel::sweep(const Sweep& sweep, DType dtype) const {
  Cost cost = loop(vector_s(sweep.instructions, dtype), traffic_of(sweep.operands), 1);
  cost.activity.vector_ops = sweep.instructions;
  return cost;
}

void CpuModel::add(Traffic& traffic, const Tensor& tensor) const {
  for (std::size_t level = 0; level < traffic.size(); ++level) {
    traffic.at(level) += tensor.bytes;
    if (tensor.footprint <= levels()[level].capacity_bytes) return;
  }
}

CpuModel::Traffic CpuModel::traffic_of(const Operands& operands) const {
  Traffic traffic{};
  for (const Tensor& tensor : {operands.input, operands.weights, operands.output}) {
    add(traffic, tensor);
  }
  return traffic;
}

// Prefetchers keep the levels busy at once. An idle core's ports to the caches are of no use.
Cost CpuModel::loop(double compute_s, const Traffic& traffic, double busy_share) const {
  const auto time = [&](std::size_t level, double share) {
    return traffic.at(level) / (levels()[level].bandwidth.value * share);
  };
  return {
      .seconds = launch_s() + std::max({compute_s, time(kL2, busy_share), time(kL3, busy_share),
                                        time(kDram, bandwidth_efficiency_)}),
      .kernels = 1,
      .activity = {
          .buffer_bytes = traffic[kL2], .cache_bytes = traffic[kL3], .dram_bytes = traffic[kDram]}};
}

// Outside products, narrow dtypes are widened to f32.
double CpuModel::vector_s(double instructions, DType dtype) const {
  const DType lanes = dtype == DType::f64 ? dtype : DType::f32;
  return instructions / (peak_macs_per_s(lanes) * compute_efficiency_);
}

}  // namespace ridgebench::analytic
