#include "backends/cpu/onednn/layers.hpp"

#include <algorithm>
#include <mutex>

#include "backends/cpu/onednn/pipeline.hpp"
#include "backends/memory_limits.hpp"
#include "models/counts.hpp"

namespace ridgebench::cpu {
namespace {

/// Each tensor as stored and in two layouts on trial, the weights' copies, and the intermediates.
double bytes_needed(const OnednnLayer& layer, const Request& request) {
  const Problem& problem = request.problem;
  double intermediates = 0;
  if (const auto* rnn = std::get_if<Recurrent>(&layer)) {
    intermediates = real(problem.output().elements) * real(rnn->gates() + 3);
  } else if (const auto* attention = std::get_if<Attention>(&layer)) {
    intermediates = 2 * real(problem.output().elements / attention->dim) * real(attention->kv);
  }
  return 3 * problem.footprint() + 4 * intermediates +
         2 * real(counts_of(problem.layer()).weight_bytes(problem.dtype())) *
             real(std::max<Count>(request.cache.copies - 1, 0));
}

bool crops_a_stride(const OnednnLayer& layer) {
  return std::visit(
      [](const auto& kind) {
        if constexpr (requires { kind.window.axes; }) {
          return std::ranges::any_of(kind.window.axes, [](const WindowAxis& axis) {
            return axis.output_pad - axis.pad_end >= axis.stride;
          });
        }
        return false;
      },
      layer);
}

/// Without AVX-512, oneDNN's matmul packs its weights again at every call and applies an activation
/// in a pass of its own; its convolutions do neither, but block a long k badly. Either can be twice
/// as fast as the other, so a small product tries both, once in a process.
bool faster_as_convolution(const Gemm& gemm, const Request& request) {
  constexpr double kMostMacs = 4e9;  // Beyond this, packing is a small part of the time.
  const bool one_product = gemm.batch == 1 || gemm.shared == Shared::b;
  if (!one_product || gemm.batch * gemm.m == 1 || real(counts_of(gemm).macs) > kMostMacs)
    return false;

  static std::mutex mutex;
  static std::map<std::string, bool> choices;
  const std::scoped_lock lock(mutex);
  const std::string key = concat(to_text(gemm), ' ', request.problem.dtype(), ' ', request.threads,
                                 ' ', request.cache.cold());
  if (const auto known = choices.find(key); known != choices.end()) return known->second;

  // Destroyed in reverse order, as their teams must be.
  Pipeline matmul(request);
  Pipeline convolution(request);
  build(gemm, matmul);
  try {
    build_as_convolution(gemm, convolution);
  } catch (const dnnl::error&) {
    return choices[key] = false;
  }
  const auto once = [&](Pipeline& pipeline) {
    if (request.cache.cold()) pipeline.evict_weights();
    return pipeline.run(1);
  };
  std::array best{once(matmul), once(convolution)};
  for (int round = 0; round < 4; ++round) {
    best = {std::min(best[0], once(matmul)), std::min(best[1], once(convolution))};
  }
  return choices[key] = best[1] < best[0];
}

}  // namespace

Answer prepare_with_onednn(const OnednnLayer& layer, const Request& request) {
  const DType dtype = request.problem.dtype();
  if (dtype != DType::f32) return Refusal{concat("the CPU runs this layer in f32, not ", dtype)};
  if (crops_a_stride(layer))
    return Refusal{"oneDNN cannot crop or extend an axis by a whole stride"};
  if (auto refusal = refuse_if_too_large(bytes_needed(layer, request))) return *refusal;
  try {
    const auto* gemm = std::get_if<Gemm>(&layer);
    const bool as_convolution = gemm != nullptr && faster_as_convolution(*gemm, request);
    auto pipeline = std::make_unique<Pipeline>(request);
    if (as_convolution) {
      build_as_convolution(*gemm, *pipeline);
    } else {
      std::visit([&](const auto& kind) { build(kind, *pipeline); }, layer);
    }
    return pipeline;
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
    if (error.status != dnnl_unimplemented) throw;
    return Refusal{concat("oneDNN has no ", dtype, " kernel for this layer on this processor")};
  }
}

std::string onednn_version() {
  const auto* version = dnnl::version();
  return concat(version->major, '.', version->minor, '.', version->patch);
}

}  // namespace ridgebench::cpu
