#pragma once
#include <dnnl.hpp>
#include <optional>

#include "backends/cpu/onednn/isa.hpp"
#include "models/format.hpp"
#include "models/layer.hpp"

// Our dtypes, shapes and activations in oneDNN's terms.
namespace ridgebench::cpu {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;
inline constexpr auto kInference = dnnl::prop_kind::forward_inference;

[[nodiscard]] Type type_of(DType dtype);
[[nodiscard]] Desc row_major(const Dims& dims, Type type);
/// The same layout, which must have no blocks, in another type.
[[nodiscard]] Desc retyped(const Desc& desc, Type type);
[[nodiscard]] Count elements_of(const Desc& desc);

/// Whether a kernel's name is that of reference code: "ref:any", "gemm:ref", "ref_int8:any".
[[nodiscard]] inline bool is_reference(const std::string& kernel) {
  return kernel.find("ref") != std::string::npos;
}

/// `none` is the identity.
struct EltwiseFunction {
  explicit EltwiseFunction(Activation act);
  dnnl::algorithm algorithm = dnnl::algorithm::eltwise_linear;
  float alpha = 0;
  float beta = 0;
};

/// Applies `act` inside a primitive. With `kept`, it first adds that multiple of what its output
/// held before.
[[nodiscard]] dnnl::post_ops fused(Activation act, std::optional<double> kept = {});

/// {batch, channels} and the last `rank` of `size`.
[[nodiscard]] Dims image_dims(Count batch, Count channels, int rank,
                              const std::array<Count, 3>& size);

/// A window's axes as oneDNN lists them. A line is an image of one row, since only images have
/// depthwise kernels.
struct WindowDims {
  explicit WindowDims(const Window& window);
  int rank;
  std::array<Count, 3> size{};
  Dims kernel, strides, gaps, before, after;
};

}  // namespace ridgebench::cpu
