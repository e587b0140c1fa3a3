// Gemms and convolutions.
#include "backends/cpu/onednn/products.hpp"

#include <algorithm>

#include "backends/cpu/onednn/signs.hpp"

namespace ridgebench::cpu {
namespace {

using operand::kInput;
using operand::kResidual;

/// A product's operands as stored, or as given to a primitive.
struct Shapes {
  Desc input, weights, bias, output;
};

/// For split signs: how many elements of the input and of the weights one reduction spans.
/// Otherwise 0.
struct Runs {
  Count input = 0;
  Count weights = 0;
};

using Describe = std::function<dnnl::primitive_desc(const Shapes&, const dnnl::primitive_attr&)>;

bool splits_signs(const Pipeline& p) { return p.type() == Type::s8 && !has_vnni(); }

Desc bias_of(bool present, const Dims& dims) {
  return present ? row_major(dims, Type::f32) : Desc{};
}

/// When a descriptor came from oneDNN's cache of primitives, `next_impl` starts its list again, and
/// so gives the same kernel once more.
void to_next_kernel(dnnl::primitive_desc& descriptor) {
  const std::string name = descriptor.impl_info_str();
  while (descriptor.next_impl() && descriptor.impl_info_str() == name) {
  }
}

/// In oneDNN 3.2 this kernel, which has no VNNI, gives wrong sums for images of a few pixels.
bool is_faulty(const dnnl::primitive_desc& descriptor) {
  constexpr Count kFewestPixels = 6;
  if (std::string_view(descriptor.impl_info_str()) != "jit_int8_1x1:avx512_core") return false;
  const Desc output = descriptor.dst_desc(0);
  return elements_of(output) < kFewestPixels * output.get_dims()[0] * output.get_dims()[1];
}

Pipeline::Stage bind_product(Pipeline& p, const Shapes& stored, const GemmOperands& operands,
                             Runs runs, Activation act, const Describe& describe) {
  const bool split = runs.input > 0;
  const Shapes given{split ? retyped(stored.input, Type::u8) : stored.input,
                     p.any(stored.weights.get_dims()), stored.bias,
                     retyped(stored.output, operands.output.get_desc().get_data_type())};
  Pipeline::Call call;
  call.attributes.set_post_ops(fused(act, operands.residual_quantum));
  p.scale(call, DNNL_ARG_SRC, operands.input_quantum);
  p.scale(call, DNNL_ARG_WEIGHTS, p.quantum(operands.weights.operand));
  p.scale(call, DNNL_ARG_DST, operands.output_quantum);
  dnnl::primitive_desc descriptor = describe(given, call.attributes);
  for (int kernel = 0; kernel < p.plan().kernel; ++kernel) to_next_kernel(descriptor);
  if (is_faulty(descriptor)) to_next_kernel(descriptor);

  const dnnl::memory input = split ? p.allocate(given.input) : p.view(operands.input, given.input);
  call.arguments.push_back({DNNL_ARG_SRC, {input}});
  call.arguments.push_back({DNNL_ARG_WEIGHTS, p.weights(operands.weights, stored.weights,
                                                        descriptor.weights_desc(0), runs.weights)});
  call.arguments.push_back({DNNL_ARG_DST, {p.view(operands.output, given.output)}});
  if (!stored.bias.is_zero()) {
    const auto value = [&](Count i) {
      return p.problem().value(operands.bias.operand, operands.bias.first + i);
    };
    call.arguments.push_back({DNNL_ARG_BIAS, {p.floats(stored.bias.get_dims(), value)}});
  }
  Pipeline::Stage product = p.bind(descriptor, call.arguments);
  if (!split) return product;

  p.name_kernel("split-signs");
  p.note("without VNNI, exact int8 sums take twice the multiplications: half the roof at most");
  return [product, from = static_cast<const std::int8_t*>(operands.input.get_data_handle()),
          to = static_cast<std::uint8_t*>(input.get_data_handle()),
          count = elements_of(given.input) / 2, run = runs.input](Count copy) {
    split_signs(from, to, count, run);
    product(copy);
  };
}

Shapes matmul_shapes(const Gemm& gemm, const Pipeline& p) {
  const bool single = is_one_product(gemm);
  const auto dims = [&](Count batch, Count rows, Count columns) {
    return single ? Dims{batch * rows, columns} : Dims{batch, rows, columns};
  };
  return {p.plain(dims(gemm.shared == Shared::a ? 1 : gemm.batch, gemm.m, gemm.k)),
          p.plain(dims(single ? 1 : gemm.batch, gemm.k, gemm.n)),
          bias_of(gemm.bias, dims(1, 1, gemm.n)), p.plain(dims(gemm.batch, gemm.m, gemm.n))};
}

Shapes inner_product_shapes(const Gemm& gemm, const Pipeline& p) {
  const Count rows = gemm.batch * gemm.m;
  return {p.plain({rows, gemm.k}), p.strided({gemm.n, gemm.k}, {1, gemm.n}),
          bias_of(gemm.bias, {gemm.n}), p.plain({rows, gemm.n})};
}

/// A GEMM as a 1x1 convolution whose pixels are the rows. Images of a few hundred pixels stay in
/// L2.
Shapes convolution_shapes(const Gemm& gemm, const Pipeline& p) {
  const Count rows = gemm.batch * gemm.m;
  Count pixels = rows;
  while (pixels > 256 && pixels % 2 == 0) pixels /= 2;
  return {p.channels_last({rows / pixels, gemm.k, pixels}),
          p.strided({gemm.n, gemm.k, 1}, {1, gemm.n, 1}), bias_of(gemm.bias, {gemm.n}),
          p.channels_last({rows / pixels, gemm.n, pixels})};
}

/// Filters stored as [groups][out][taps][in], described in oneDNN's order {groups, out, in,
/// taps...}. A single group has no such axis.
Desc stored_filters(const Pipeline& p, const Conv& conv, const Dims& kernel) {
  const Count in = conv.in / conv.groups;
  const Count out = conv.out / conv.groups;
  Dims dims{conv.groups, out, in};
  Dims strides{out * conv.window.taps() * in, conv.window.taps() * in, 1};
  Count stride = strides[1];
  for (const Count taps : kernel) {
    dims.push_back(taps);
    strides.push_back(stride /= taps);
  }
  const int skip = conv.groups == 1 ? 1 : 0;
  return p.strided({dims.begin() + skip, dims.end()}, {strides.begin() + skip, strides.end()});
}

/// The share of the layer's MACs whose tap falls on padding.
double padding_share(const Conv& conv) {
  double inside = 1;
  for (const WindowAxis& axis : conv.window.axes) {
    const Count places = conv.transposed ? axis.size : axis.output();
    const Count cells = conv.transposed ? axis.transposed_output() : axis.size;
    // How many window positions put the tap at `offset` before `cell`.
    const auto before = [&](Count cell, Count offset) {
      return std::min(places, ceil_div(std::max<Count>(cell - offset, 0), axis.stride));
    };
    double pairs = 0;
    for (Count tap = 0; tap < axis.kernel; ++tap) {
      const Count offset = tap * axis.dilation - axis.pad;
      pairs += real(before(cells, offset) - before(0, offset));
    }
    inside *= pairs / (real(places) * real(axis.kernel));
  }
  return 1 - inside;
}

GemmOperands whole_layer(Pipeline& p) {
  GemmOperands operands{.input = p.input(kInput, p.plain({p.problem().elements(kInput)})),
                        .input_quantum = p.quantum(kInput),
                        .output = p.output(p.plain({p.problem().output().elements})),
                        .output_quantum = p.output_quantum()};
  if (p.problem().elements(kResidual) > 0) {
    p.start_from(kResidual, operands.output);
    operands.residual_quantum = p.quantum(kResidual);
  }
  return operands;
}

}  // namespace

Pipeline::Stage bind_gemm(Gemm gemm, const GemmOperands& operands, Pipeline& p) {
  const Runs runs = splits_signs(p) ? Runs{gemm.k, gemm.k * gemm.n} : Runs{};
  gemm.k += runs.input;
  const auto bind = [&](const Shapes& stored, const Describe& describe) {
    return bind_product(p, stored, operands, runs, gemm.act, describe);
  };
  switch (p.plan().form) {
    case OnednnPlan::Form::inner_product:
      return bind(inner_product_shapes(gemm, p), [&](const Shapes& s, const auto& attributes) {
        return dnnl::inner_product_forward::primitive_desc(p.engine(), kInference, s.input,
                                                           s.weights, s.bias, s.output, attributes);
      });
    case OnednnPlan::Form::convolution:
      return bind(convolution_shapes(gemm, p), [&](const Shapes& s, const auto& attributes) {
        return dnnl::convolution_forward::primitive_desc(
            p.engine(), kInference, dnnl::algorithm::convolution_direct, s.input, s.weights, s.bias,
            s.output, {1}, {0}, {0}, {0}, attributes);
      });
    case OnednnPlan::Form::own:
      break;
  }
  return bind(matmul_shapes(gemm, p), [&](const Shapes& s, const auto& attributes) {
    return dnnl::matmul::primitive_desc(p.engine(), s.input, s.weights, s.bias, s.output,
                                        attributes);
  });
}

void build(const Gemm& gemm, Pipeline& p) { p.add(bind_gemm(gemm, whole_layer(p), p)); }

void build(const Conv& conv, Pipeline& p) {
  const Count run = splits_signs(p) ? conv.in / conv.groups : 0;
  Conv deep = conv;
  deep.in += run * conv.groups;
  const WindowDims window(conv.window);
  const int rank = window.rank;
  const Shapes stored{p.channels_last(image_dims(conv.batch, deep.in, rank, window.size)),
                      stored_filters(p, deep, window.kernel), bias_of(conv.bias, {conv.out}),
                      p.channels_last(image_dims(conv.batch, conv.out, rank, conv.output_size()))};
  const auto as = [&]<class Primitive>(const Primitive& /*tag*/, dnnl::algorithm algorithm) {
    return Describe([&, algorithm](const Shapes& s, const dnnl::primitive_attr& attributes) {
      return typename Primitive::primitive_desc(
          p.engine(), kInference, algorithm, s.input, s.weights, s.bias, s.output, window.strides,
          window.gaps, window.before, window.after, attributes);
    });
  };
  // Direct, not Winograd, which does fewer MACs than the layer counts.
  const Describe describe =
      conv.transposed ? as(dnnl::deconvolution_forward{}, dnnl::algorithm::deconvolution_direct)
                      : as(dnnl::convolution_forward{}, dnnl::algorithm::convolution_direct);
  p.add(bind_product(p, stored, whole_layer(p), {run, run}, conv.act, describe));
  if (const double share = padding_share(conv); share > 0) p.set_detail("skipped_ops_share", share);
  // A deconvolution may store its sums before it adds the bias.
  if (conv.transposed && (p.type() == Type::bf16 || p.type() == Type::f16)) {
    p.allow_early_rounding();
  }
}

}  // namespace ridgebench::cpu
