#include "backends/analytic/cpu_model.hpp"

#include <algorithm>
#include <limits>

#include "backends/analytic/key_blocks.hpp"

namespace ridgebench::analytic {
namespace {

constexpr std::size_t kL2 = 0;
constexpr std::size_t kL3 = 1;
constexpr std::size_t kDram = 2;
constexpr double kLeastSplitDepth = 1024;  // Adding the parts then costs little.

/// The multiples to which one instruction pads a product.
struct InstructionShape {
  double rows, columns, depth;
};

Roofs roofs_of(const CpuChip& cpu) {
  const double cores = real(cpu.cores);
  const double cycles = cores * cpu.clock_mhz * 1e6;
  const double l2 = cores * cpu.l2_kib * kKiB;
  const double l3 = cpu.l3_mib * kMiB;
  return {.compute = peaks(cpu.macs_per_core_cycle, cycles),
          .levels = {{"l2", {cycles * cpu.l2_bytes_per_core_cycle}, l2},
                     {"l3",
                      {cycles * cpu.l3_bytes_per_core_cycle},
                      cpu.inclusive_l3 ? std::max(l2, l3) : l2 + l3},
                     {"dram", {cpu.memory_bandwidth_gb_s * 1e9}}},
          .launch = {cpu.fork_join_us * 1e-6}};
}

}  // namespace

CpuModel::CpuModel(Device device, const CpuChip& chip)
    : Model(std::move(device), roofs_of(chip)), chip_(chip), cores_(real(chip.cores)) {
  if (chip.vector_bytes % 8 != 0) {
    throw InputError(concat("'vector_bytes' must be a multiple of 8, not ", chip.vector_bytes));
  }
}

// The cores share the outputs as a grid of blocks, of whichever shape is fastest. Cores that
// get no block take a part of k.
Cost CpuModel::gemm(const GemmKernel& product, DType dtype) const {
  const double width = format_of(dtype).bytes_per_element();
  const bool amx = chip_.amx && (dtype == DType::bf16 || dtype == DType::int8);
  // An AMX tile is 16 rows of 64 bytes. A vector holds sums of 4 bytes or more, and int8 fills each
  // with four products.
  const InstructionShape step =
      amx ? InstructionShape{16, 16, 64 / width}
          : InstructionShape{1, real(chip_.vector_bytes) / std::max(width, 4.0),
                             dtype == DType::int8 ? 4.0 : 1.0};
  const double depth = product.taps * padded(product.k, step.depth);
  const double core_macs_per_s =
      peak_macs_per_s(dtype) / cores_ * (amx ? chip_.amx_efficiency : chip_.compute_efficiency);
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
    const double splits =
        std::clamp(std::floor(team / (down * across)), 1.0, pieces(depth, kLeastSplitDepth));
    const double blocks = product.batch * down * across * splits;
    const double waves = pieces(blocks, cores_);
    const double again = reread(across * pieces(columns, side), down * pieces(rows, side));
    const Traffic traffic{once[kL2] + again, once[kL3] + again, once[kDram]};
    Cost cost = loop(waves * rows * columns * depth / splits / core_macs_per_s +
                         vector_s(product.fused_ops, dtype),
                     traffic, blocks / (waves * cores_));
    cost.tiling = {.rows = rows, .columns = columns, .splits = splits, .waves = waves};
    if (cost.seconds < best.seconds) best = cost;
  };
  for (Count few = 1; real(few * few) <= team; ++few) {
    const double many = std::floor(team / real(few));
    consider(real(few), many);
    consider(many, real(few));
  }
  consider(1, 1);
  best.activity.macs = issued;
  best.activity.vector_ops = product.fused_ops;
  return best;
}

// One product for each key head, whose depth is the keys and then the values that a row passes.
// With fewer rows than cores, the cores share the keys.
Cost CpuModel::attention(const AttentionKernel& kernel, DType dtype) const {
  constexpr double kBlock = 64;  // Queries, and keys.
  const Attention& layer = kernel.layer;
  const double heads = real(layer.batch * layer.kv_heads);
  const double rows = real(layer.q * (layer.heads / layer.kv_heads));
  const double blocks = key_blocks(layer, kBlock, kBlock).mean;
  const double keys = std::min(blocks * kBlock, real(layer.keys_read()));
  const double splits =
      std::clamp(std::floor(cores_ / (heads * pieces(rows, kBlock))), 1.0, blocks);
  Cost cost = gemm({.m = rows,
                    .n = real(layer.dim),
                    .k = 2 * pieces(keys, splits),
                    .batch = heads * splits,
                    .fused_ops = kSoftmaxOps * heads * rows * keys,
                    .operands = kernel.operands,
                    .widths = kernel.widths},
                   dtype);
  cost.tiling.splits = splits;
  return cost;
}

Cost CpuModel::grouped_gemm(const GroupedGemmKernel& kernel, DType dtype) const {
  const Moe::Group& last = kernel.groups.back();
  const auto part = [](TensorTraffic tensor, Count some, Count all) {
    tensor.bytes *= real(some) / real(all);
    return tensor;
  };
  const Count choices = last.first_choice + last.experts * last.rows;
  Cost cost;
  for (const Moe::Group& group : kernel.groups) {
    const Count rows = group.experts * group.rows;
    cost.add(
        gemm({.m = real(group.rows),
              .n = kernel.n,
              .k = kernel.k,
              .batch = real(group.experts),
              .operands = {part(kernel.operands.input, rows, choices),
                           part(kernel.operands.weights, group.experts, last.first + last.experts),
                           part(kernel.operands.output, rows, choices)},
              .widths = kernel.widths},
             dtype));
  }
  return cost;
}

Cost CpuModel::elementwise(const ElementwiseKernel& sweep, DType dtype) const {
  Cost cost = loop(vector_s(sweep.instructions, dtype), traffic_of(sweep.operands), 1);
  cost.activity.vector_ops = sweep.instructions;
  return cost;
}

void CpuModel::add(Traffic& traffic, const TensorTraffic& tensor) const {
  for (std::size_t level = 0; level < traffic.size(); ++level) {
    traffic.at(level) += tensor.bytes;
    if (tensor.footprint <= levels()[level].capacity_bytes) return;
  }
}

CpuModel::Traffic CpuModel::traffic_of(const Operands& operands) const {
  Traffic traffic{};
  for (const TensorTraffic& tensor : {operands.input, operands.weights, operands.output}) {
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
                                        time(kDram, chip_.bandwidth_efficiency)}),
      .kernels = 1,
      .dram_s = time(kDram, chip_.bandwidth_efficiency),
      .activity = {
          .buffer_bytes = traffic[kL2], .cache_bytes = traffic[kL3], .dram_bytes = traffic[kDram]}};
}

// Outside products, narrow dtypes are widened to f32.
double CpuModel::vector_s(double instructions, DType dtype) const {
  const DType lanes = dtype == DType::f64 ? dtype : DType::f32;
  return instructions / (peak_macs_per_s(lanes) * chip_.compute_efficiency);
}

}  // namespace ridgebench::analytic
