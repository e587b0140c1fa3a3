#include "backends/analytic/model.hpp"

#include <algorithm>

#include "backends/analytic/lowering.hpp"
#include "backends/memory_limits.hpp"

namespace ridgebench::analytic {
namespace {

std::map<std::string, double> details_of(const Cost& cost, const Counts& counts) {
  const Activity& activity = cost.activity;
  std::map<std::string, double> details{{"kernels", cost.kernels},
                                        {"vector_ops", activity.vector_ops},
                                        {"bytes_buffers", activity.buffer_bytes},
                                        {"bytes_cache", activity.cache_bytes},
                                        {"bytes_dram", activity.dram_bytes}};
  if (cost.tiling.rows > 0) {
    details.insert({{"issued_macs", activity.macs},
                    {"padding_waste", std::max(0.0, 1 - real(counts.macs) / activity.macs)},
                    {"tile_rows", cost.tiling.rows},
                    {"tile_columns", cost.tiling.columns},
                    {"k_splits", cost.tiling.splits},
                    {"waves", cost.tiling.waves}});
  }
  return details;
}

/// The bytes that the kernel needs in memory, with each operand in its own format.
double footprint_of(const Request& request) {
  const Kernel& kernel = request.kernel;
  double bytes = request.problem.footprint();
  for (const Operand& operand :
       {kernel.inputs, kernel.kv_cache, kernel.held_weights(), kernel.outputs})
    bytes += real(operand.bytes() - format_of(kernel.math).bytes(operand.elements));
  // The elastic step and a wave write their output over fields that they have read.
  const auto* stencil = std::get_if<Stencil>(&kernel.layer);
  const bool in_place =
      stencil != nullptr ? stencil->form == StencilForm::wave : is_grid(kernel.layer);
  return in_place ? bytes - real(kernel.outputs.bytes()) : bytes;
}

}  // namespace

std::vector<std::string> Model::implementations(const Layer& /*layer*/) const {
  return {"analytic"};
}

Answer Model::prepare(const Request& request) const {
  const Problem& problem = request.problem;
  const DType dtype = problem.dtype();
  if (!roofs_.compute.contains(dtype)) {
    std::vector<std::string> known;
    known.reserve(roofs_.compute.size());
    for (const auto& entry : roofs_.compute) known.push_back(concat(entry.first));
    return Refusal{concat(device().name, " computes in ", join(known, ", "), ", not ", dtype)};
  }
  if (auto refusal = refuse_if_too_large(footprint_of(request), device())) return *refusal;

  const Counts counts = counts_of(problem.layer());
  const Cost cost = price(request.kernel, request.cache, *this);
  const Residence residence = residence_in(roofs_.levels, request.kernel, request.cache);
  // The roof counts direct MACs and whole operands. Winograd's method, skipped inputs and partial
  // cache hits can beat it, on silicon too, but no timings vouch for a prediction up there.
  const double roof = roof_of(request.kernel, roofs_, residence).seconds();
  const double launches = is_grid(problem.layer()) ? real(serial_steps(problem.layer())) : 1;
  Prediction prediction{.account = {.impl = "analytic", .details = details_of(cost, counts)},
                        .time = {std::max(cost.seconds, launches * launch_s() + roof)},
                        .residence = residence,
                        .activity = cost.activity,
                        .dram_time = Seconds{cost.dram_s}};
  if (cost.seconds < roof) {
    prediction.account.notes.emplace_back(
        "held to the roof, which Winograd's method, skipped inputs or partial cache hits may beat");
  }
  if (arithmetic_ && format_of(dtype).bits == 16 && !request.kernel.mixes_formats() &&
      std::holds_alternative<Gemm>(problem.layer())) {
    prediction.compute = [core = *arithmetic_, problem](std::span<const Count> indices) {
      return gemm_outputs(core, problem, indices);
    };
  }
  return prediction;
}

std::map<DType, OpsPerSecond> peaks(const std::map<DType, double>& macs_per_cycle,
                                    double cycles_per_s) {
  std::map<DType, OpsPerSecond> result;
  for (const auto& [dtype, macs] : macs_per_cycle) result[dtype] = {2 * macs * cycles_per_s};
  return result;
}

}  // namespace ridgebench::analytic
