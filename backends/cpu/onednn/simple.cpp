// Layers without matrix products.
#include "backends/cpu/onednn/pipeline.hpp"

namespace ridgebench::cpu {
namespace {

using Arguments = std::vector<Pipeline::Argument>;

void add_unary(Pipeline& p, const dnnl::primitive_desc& descriptor, Arguments arguments = {}) {
  const Desc input = descriptor.src_desc(0);
  const Desc output = descriptor.dst_desc(0);
  arguments.push_back({DNNL_ARG_SRC, {p.input(operand::kInput, input)}});
  arguments.push_back({DNNL_ARG_DST, {p.output(output)}});
  p.add(descriptor, arguments);
}

/// oneDNN takes these in f32 whatever the dtype. Each is multiplied by its factor.
Arguments scale_and_shift(Pipeline& p, Count width, double scale_by = 1, double shift_by = 1) {
  const auto load = [&](int operand, double factor) {
    return p.floats({width}, [&](Count i) { return factor * p.problem().value(operand, i); });
  };
  return {{DNNL_ARG_SCALE, {load(operand::kScale, scale_by)}},
          {DNNL_ARG_SHIFT, {load(operand::kShift, shift_by)}}};
}

}  // namespace

void build(const Pool& pool, Pipeline& p) {
  const WindowDims window(pool.window);
  const auto image = [&](const std::array<Count, 3>& size) {
    return p.channels_last(image_dims(pool.batch, pool.channels, window.rank, size));
  };
  const auto algorithm = pool.op == PoolOp::max ? dnnl::algorithm::pooling_max
                                                : dnnl::algorithm::pooling_avg_include_padding;
  add_unary(p, dnnl::pooling_forward::primitive_desc(
                   p.engine(), kInference, algorithm, image(window.size), image(pool.output_size()),
                   window.strides, window.kernel, window.gaps, window.before, window.after));
}

void build(const Norm& norm, Pipeline& p) {
  using Flags = dnnl::normalization_flags;
  const Flags affine = Flags::use_scale | Flags::use_shift;
  const Desc rows = p.plain({norm.rows, norm.width});
  const Desc pixels = p.channels_last({1, norm.width, norm.rows, 1});
  // Both normalisations work on stored values, so int8's scales are folded into their constants.
  const double in = p.quantum(operand::kInput);
  const double out = p.output_quantum();
  const auto epsilon = static_cast<float>(Norm::kEpsilon / (in * in));
  switch (norm.op) {
    case NormOp::layer:
      return add_unary(p,
                       dnnl::layer_normalization_forward::primitive_desc(
                           p.engine(), kInference, rows, rows, epsilon, affine),
                       scale_and_shift(p, norm.width, 1 / out, 1 / out));
    case NormOp::softmax:
      return add_unary(
          p, dnnl::softmax_forward::primitive_desc(
                 p.engine(), kInference, dnnl::algorithm::softmax_accurate, rows, rows, 1));
    case NormOp::batch: {
      Arguments arguments = scale_and_shift(p, norm.width, in / out, 1 / out);
      arguments.push_back({DNNL_ARG_MEAN, {p.floats({norm.width}, [](Count) { return 0; })}});
      arguments.push_back({DNNL_ARG_VARIANCE, {p.floats({norm.width}, [](Count) { return 1; })}});
      return add_unary(
          p,
          dnnl::batch_normalization_forward::primitive_desc(p.engine(), kInference, pixels, pixels,
                                                            0, affine | Flags::use_global_stats),
          std::move(arguments));
    }
    case NormOp::lrn:
      return add_unary(p, dnnl::lrn_forward::primitive_desc(
                              p.engine(), kInference, dnnl::algorithm::lrn_across_channels, pixels,
                              pixels, norm.window, 1, Norm::kLrnPower, 1));
  }
}

void build(const Eltwise& eltwise, Pipeline& p) {
  if (eltwise.op == EltwiseOp::none) {
    const Desc flat = p.plain({eltwise.size});
    const EltwiseFunction function(eltwise.act);
    return add_unary(
        p, dnnl::eltwise_forward::primitive_desc(p.engine(), kInference, function.algorithm, flat,
                                                 flat, function.alpha, function.beta));
  }
  const Desc whole = p.plain({eltwise.size / eltwise.other, eltwise.other});
  const Desc other = p.plain({1, eltwise.other});
  const auto algorithm =
      eltwise.op == EltwiseOp::add ? dnnl::algorithm::binary_add : dnnl::algorithm::binary_mul;
  Pipeline::Call call{.arguments = {{DNNL_ARG_SRC_1, {p.input(operand::kOther, other)}}}};
  p.scale(call, DNNL_ARG_SRC_0, p.quantum(operand::kInput));
  p.scale(call, DNNL_ARG_SRC_1, p.quantum(operand::kOther));
  dnnl::post_ops after = fused(eltwise.act);
  if (const double unit = p.output_quantum(); unit != 1) {
    after.append_eltwise(dnnl::algorithm::eltwise_linear, static_cast<float>(1 / unit), 0);
  }
  call.attributes.set_post_ops(after);
  add_unary(
      p, dnnl::binary::primitive_desc(p.engine(), algorithm, whole, other, whole, call.attributes),
      call.arguments);
}

}  // namespace ridgebench::cpu
