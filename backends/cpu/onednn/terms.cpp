#include "backends/cpu/onednn/terms.hpp"

#include <algorithm>

namespace ridgebench::cpu {

Type type_of(DType dtype) {
  return std::array{Type::f64, Type::f32, Type::f16, Type::bf16,
                    Type::s8}[static_cast<std::size_t>(dtype)];
}

Desc row_major(const Dims& dims, Type type) {
  Dims strides(dims.size(), 1);
  for (std::size_t i = dims.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * dims[i];
  return {dims, type, strides};
}

Desc retyped(const Desc& desc, Type type) { return {desc.get_dims(), type, desc.get_strides()}; }

Count elements_of(const Desc& desc) {
  Count elements = 1;
  for (const Count size : desc.get_dims()) elements *= size;
  return elements;
}

EltwiseFunction::EltwiseFunction(Activation act) {
  switch (act) {
    case Activation::none:
      alpha = 1;
      break;
    case Activation::relu:
      algorithm = dnnl::algorithm::eltwise_relu;
      break;
    case Activation::relu6:
      algorithm = dnnl::algorithm::eltwise_clip;
      beta = 6;
      break;
    case Activation::sigmoid:
      algorithm = dnnl::algorithm::eltwise_logistic;
      break;
    case Activation::tanh:
      algorithm = dnnl::algorithm::eltwise_tanh;
      break;
    case Activation::gelu:
      algorithm = dnnl::algorithm::eltwise_gelu_erf;
      break;
    case Activation::silu:
      algorithm = dnnl::algorithm::eltwise_swish;
      alpha = 1;
      break;
  }
}

dnnl::post_ops fused(Activation act, std::optional<double> kept) {
  dnnl::post_ops operations;
  if (kept) operations.append_sum(static_cast<float>(*kept));
  if (act != Activation::none) {
    const EltwiseFunction function(act);
    operations.append_eltwise(function.algorithm, function.alpha, function.beta);
  }
  return operations;
}

Dims image_dims(Count batch, Count channels, int rank, const std::array<Count, 3>& size) {
  Dims dims{batch, channels};
  for (int axis = 3 - rank; axis < 3; ++axis) dims.push_back(size[axis]);
  return dims;
}

WindowDims::WindowDims(const Window& window) : rank(std::max(window.rank, 2)) {
  for (int i = 3 - rank; i < 3; ++i) {
    const WindowAxis& axis = window.axes[i];
    size[i] = axis.size;
    kernel.push_back(axis.kernel);
    strides.push_back(axis.stride);
    gaps.push_back(axis.dilation - 1);
    before.push_back(axis.pad);
    after.push_back(axis.pad_end - axis.output_pad);
  }
}

}  // namespace ridgebench::cpu
