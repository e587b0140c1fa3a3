#include "backends/tpu/on_chip.hpp"

#include <algorithm>

namespace ridgebench::tpu {
namespace {

using namespace emulation;

constexpr std::size_t kOnChip = 0;
constexpr std::size_t kHbm = 1;

/// Kinds of tensor, as bits.
enum Kind : std::uint8_t { kInputs = 1, kOutput = 2, kWeights = 4, kTemporaries = 8 };

Kind kind_of(const JobPlan& plan, int tensor) {
  const Role role = plan.tensors[tensor].role;
  if (role == Role::temporary) return kTemporaries;
  if (role == Role::weights) return kWeights;
  return tensor == plan.output ? kOutput : kInputs;
}

bool in_network(const Kernel& kernel) {
  return kernel.inputs.place != Place::memory || kernel.outputs.place != Place::memory;
}

/// XLA copies a program's largest matrix operand on to the chip before it starts, and leaves it
/// there for the next run. It rewrites a product with a vector, which then gets no such copy.
std::optional<int> prefetched(const JobPlan& plan, const Request& request, double limit) {
  const Layer& layer = request.problem.layer();
  const auto* gemm = std::get_if<Gemm>(&layer);
  const bool is_product =
      gemm != nullptr ? std::min(gemm->m, gemm->n) > 1 : std::holds_alternative<Conv>(layer);
  if (!is_product || in_network(request.kernel)) return std::nullopt;
  const auto& job = std::get<Contraction>(plan.phases[0].jobs[0]);
  const auto [lower, higher] = std::minmax(job.a.tensor, job.b.tensor);
  std::optional<int> largest;
  for (const int tensor : {lower, higher}) {
    const Count bytes = plan.tensors[tensor].bytes();
    if (real(bytes) <= limit && (!largest || bytes > plan.tensors[*largest].bytes()))
      largest = tensor;
  }
  return largest;
}

/// What may stay: what the layer makes for itself, what it shares with other kernels, and weights
/// that are warm or that its steps use again. Attention's kernel reads a KV cache from HBM.
unsigned eligible(const JobPlan& plan, const Request& request) {
  const Kernel& kernel = request.kernel;
  const bool reused = std::ranges::any_of(plan.phases, &Phase::revisit);
  unsigned wanted = kTemporaries;
  if (kernel.inputs.place == Place::between_kernels) wanted |= kInputs;
  if (kernel.outputs.place == Place::between_kernels) wanted |= kOutput;
  const bool warm = in_network(kernel) && !request.cache.cold() &&
                    !std::holds_alternative<Attention>(request.problem.layer());
  if (reused || warm) wanted |= kWeights;
  unsigned present = 0;
  for (int i = 0; i < std::ssize(plan.tensors); ++i)
    present |= plan.tensors[i].elements > 0 ? unsigned{kind_of(plan, i)} : 0U;
  return wanted & present;
}

}  // namespace

std::vector<Placement> placements(const JobPlan& plan, const Request& request,
                                  const OnChipStore& store) {
  const auto first = prefetched(plan, request, store.prefetch_limit);
  const unsigned most = eligible(plan, request);
  std::vector<Placement> found;
  // Every subset, the fullest first: it is usually the fastest, and cuts the others' searches
  // short.
  for (unsigned kept = most + 1; kept-- > 0;) {
    if ((kept & ~most) != 0) continue;
    Placement placement{{}, {kHbm, kHbm, kHbm}};
    double bytes = 0;
    double weight_bytes = 0;
    for (int i = 0; i < std::ssize(plan.tensors); ++i) {
      const Kind kind = kind_of(plan, i);
      const bool stays = i == first || (kept & kind) != 0;
      placement.homes.push_back(stays ? store.home : Home::dram);
      if (stays) (kind == kWeights ? weight_bytes : bytes) += real(plan.tensors[i].bytes());
    }
    const bool warm =
        !request.cache.cold() && bytes + real(request.cache.copies) * weight_bytes <= store.bytes;
    for (int i = 0; i < std::ssize(plan.tensors); ++i) {
      const Kind kind = kind_of(plan, i);
      if (placement.homes[i] == Home::dram || plan.tensors[i].elements == 0) continue;
      if (!warm && (i == first || kind == kWeights)) {
        placement.copied.push_back(i);
      } else if (kind == kWeights) {
        placement.residence.weights = kOnChip;
      } else if (kind == kInputs) {
        placement.residence.activations = kOnChip;
      } else if (kind == kOutput) {
        placement.residence.outputs = kOnChip;
      }
    }
    if (bytes + weight_bytes <= store.bytes) found.push_back(std::move(placement));
  }
  return found;
}

}  // namespace ridgebench::tpu
