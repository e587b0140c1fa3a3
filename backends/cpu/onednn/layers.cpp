#include "backends/cpu/onednn/layers.hpp"

#include <oneapi/dnnl/dnnl_debug.h>

#include <algorithm>
#include <limits>

#include "backends/cpu/onednn/plans.hpp"
#include "backends/memory_limits.hpp"
#include "models/counts.hpp"

namespace ridgebench::cpu {
namespace {

/// An upper bound: each tensor as stored and in f32, the weights' copies, and the intermediates.
double bytes_needed(const OnednnLayer& layer, const Request& request) {
  const Problem& problem = request.problem;
  double intermediates = 0;
  double footprint = problem.footprint();
  if (const auto* rnn = std::get_if<Recurrent>(&layer)) {
    intermediates = real(problem.output().elements) * real(rnn->gates() + 3);
  } else if (const auto* attention = std::get_if<Attention>(&layer)) {
    intermediates = 2 * real(problem.output().elements / attention->dim) * real(attention->kv);
  } else if (const auto* moe = std::get_if<Moe>(&layer)) {
    intermediates = 3 * real(moe->tokens * moe->top_k) * real(moe->hidden + moe->intermediate);
    footprint = real(request.kernel.activation_bytes());  // Experts are loaded one by one.
  }
  const double in_f32 = 4 / real(element_size(problem.dtype()));
  return (1 + in_f32) * footprint + 4 * intermediates +
         sizeof(float) * real(counts_of(problem.layer()).weights) *
             real(std::max<Count>(request.cache.copies, 1));
}

std::optional<Refusal> refuse_window(const Window& window) {
  constexpr Count kMost = std::numeric_limits<int>::max();
  for (const WindowAxis& axis : window.axes) {
    if (axis.output_pad - axis.pad_end >= axis.stride) {
      return Refusal{"oneDNN cannot crop or extend an axis by a whole stride"};
    }
    const Count padded = sum({axis.size, axis.pad, std::abs(axis.pad_end)});
    if (std::max({padded, axis.stride, axis.dilation, axis.span()}) > kMost) {
      return Refusal{"oneDNN holds a window's sizes, strides and padding in 32 bits"};
    }
  }
  return std::nullopt;
}

std::optional<Refusal> refuse_shape(const OnednnLayer& layer) {
  if (const auto* conv = std::get_if<Conv>(&layer)) return refuse_window(conv->window);
  if (const auto* pool = std::get_if<Pool>(&layer)) return refuse_window(pool->window);
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> onednn_lacks(DType dtype) {
  using Isa = dnnl::cpu_isa;
  if (dtype == DType::f64) return Refusal{"oneDNN has no f64 kernels for CPUs"};
  if (element_size(dtype) != 2 || has_isa(Isa::avx2_vnni_2)) return std::nullopt;
  const bool bf16 = dtype == DType::bf16;
  if (has_isa(bf16 ? Isa::avx512_core_bf16 : Isa::avx512_core_fp16)) return std::nullopt;
  return Refusal{concat("this processor has no ", dtype, " arithmetic: oneDNN needs AVX512-",
                        bf16 ? "BF16" : "FP16", " or AVX-NE-CONVERT, and finds ", onednn_isa())};
}

Answer prepare_with_onednn(const OnednnLayer& layer, const Request& request) {
  if (auto refusal = refuse_shape(layer)) return *refusal;
  if (auto refusal = refuse_if_too_large(bytes_needed(layer, request))) return *refusal;
  effective_isa();
  // Enough for the layers that are measured together. With the default, 1024, memory grows with the
  // network.
  constexpr int kCachedPrimitives = 96;
  dnnl::set_primitive_cache_capacity(kCachedPrimitives);
  if (auto pipeline = best_pipeline(layer, request)) return pipeline;
  return Refusal{concat("oneDNN has no ", request.problem.dtype(),
                        " kernel for this layer on this processor")};
}

std::string onednn_isa() {
  const std::string name = dnnl_cpu_isa2str(static_cast<dnnl_cpu_isa_t>(effective_isa()));
  constexpr std::string_view kPrefix = "cpu_isa_";
  return name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : name;
}

std::string onednn_version() {
  const auto* version = dnnl::version();
  return concat(version->major, '.', version->minor, '.', version->patch);
}

}  // namespace ridgebench::cpu
