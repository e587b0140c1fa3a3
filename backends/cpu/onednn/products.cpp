// Layers that are matrix products.
#include <cmath>

#include "backends/cpu/onednn/pipeline.hpp"

namespace ridgebench::cpu {
namespace {

using operand::kBias;
using operand::kInput;
using operand::kWeights;

/// How a product's operands are stored.
struct Stored {
  Desc input, weights, bias, output;
};

void add_product(Pipeline& p, const dnnl::primitive_desc& descriptor, const Stored& stored) {
  std::vector<Pipeline::Argument> arguments{
      {DNNL_ARG_SRC, {p.load(kInput, stored.input, descriptor.src_desc(0))}},
      {DNNL_ARG_WEIGHTS, p.load_weights(kWeights, stored.weights, descriptor.weights_desc(0))},
      {DNNL_ARG_DST, {p.output(stored.output, descriptor.dst_desc(0))}}};
  if (!stored.bias.is_zero()) {
    arguments.push_back({DNNL_ARG_BIAS, {p.load(kBias, stored.bias, stored.bias)}});
  }
  p.add(descriptor, arguments);
}

/// [groups][out][taps][in], as oneDNN's {groups, out, in, taps...}; without the first if it is 1.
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

}  // namespace

// Images of a few hundred pixels stay in L2.
void build_as_convolution(const Gemm& gemm, Pipeline& p) {
  const Count rows = gemm.batch * gemm.m;
  Count pixels = rows;
  while (pixels > 256 && pixels % 2 == 0) pixels /= 2;
  const Dims input{rows / pixels, gemm.k, pixels};
  const Dims weights{gemm.n, gemm.k, 1};
  const Dims output{rows / pixels, gemm.n, pixels};
  const Stored stored{p.channels_last(input), p.strided(weights, {1, gemm.n, 1}),
                      gemm.bias ? p.plain({gemm.n}) : Desc{}, p.channels_last(output)};
  add_product(p,
              dnnl::convolution_forward::primitive_desc(
                  p.engine(), kInference, dnnl::algorithm::convolution_direct, p.any(input),
                  p.any(weights), stored.bias, p.any(output), {1}, {0}, {0}, {0}, fused(gemm.act)),
              stored);
}

void build(const Gemm& gemm, Pipeline& p) {
  // With one right operand for the whole batch, the batch is just more rows.
  const bool single = gemm.batch == 1 || gemm.shared == Shared::b;
  const auto shaped = [&](Count batch, Count rows, Count columns) {
    return p.plain(single ? Dims{batch * rows, columns} : Dims{batch, rows, columns});
  };
  const Stored stored{shaped(gemm.shared == Shared::a ? 1 : gemm.batch, gemm.m, gemm.k),
                      shaped(single ? 1 : gemm.batch, gemm.k, gemm.n),
                      gemm.bias ? shaped(1, 1, gemm.n) : Desc{},
                      shaped(gemm.batch, gemm.m, gemm.n)};
  add_product(
      p,
      dnnl::matmul::primitive_desc(p.engine(), stored.input, p.any(stored.weights.get_dims()),
                                   stored.bias, stored.output, fused(gemm.act)),
      stored);
}

void build(const Conv& conv, Pipeline& p) {
  const WindowDims window(conv.window);
  const int rank = conv.window.rank;
  const Stored stored{p.channels_last(image_dims(conv.batch, conv.in, rank, window.size)),
                      stored_filters(p, conv, window.kernel),
                      conv.bias ? p.plain({conv.out}) : Desc{},
                      p.channels_last(image_dims(conv.batch, conv.out, rank, conv.output_size()))};
  const auto describe = [&]<class Primitive>(const Primitive& /*tag*/, dnnl::algorithm algorithm) {
    return typename Primitive::primitive_desc(
        p.engine(), kInference, algorithm, p.any(stored.input.get_dims()),
        p.any(stored.weights.get_dims()), stored.bias, p.any(stored.output.get_dims()),
        window.strides, window.gaps, window.before, window.after, fused(conv.act));
  };
  // Direct, not Winograd, which does fewer MACs than the layer counts.
  if (conv.transposed) {
    add_product(p, describe(dnnl::deconvolution_forward{}, dnnl::algorithm::deconvolution_direct),
                stored);
  } else {
    add_product(p, describe(dnnl::convolution_forward{}, dnnl::algorithm::convolution_direct),
                stored);
  }
}

void build(const Attention& attention, Pipeline& p) {
  // The heads that share a key head become more rows of one product.
  const Count batch = attention.batch * attention.kv_heads;
  const Count rows = attention.heads / attention.kv_heads * attention.q;
  const Count kv = attention.kv;
  const Count dim = attention.dim;
  const Desc queries = p.plain({batch, rows, dim});
  const Desc keys = p.strided({batch, dim, kv}, {kv * dim, 1, dim});
  const Desc values = p.plain({batch, kv, dim});
  const Desc grid = p.plain({batch, rows, kv});
  const dnnl::memory scores = p.allocate(grid);

  std::vector<Pipeline::Argument> arguments{
      {DNNL_ARG_SRC, {p.load(kInput, queries, queries)}},
      {DNNL_ARG_WEIGHTS, {p.load(operand::kKeys, keys, keys)}},
      {DNNL_ARG_DST, {scores}}};
  dnnl::primitive_attr scaled;
  scaled.set_scales_mask(DNNL_ARG_SRC, 0);
  arguments.push_back({DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC,
                       {p.floats({1}, [&](Count) { return 1 / std::sqrt(real(dim)); })}});
  if (attention.causal) {
    const dnnl::memory mask = p.floats({1, rows, kv}, [&](Count i) {
      return i % kv <= i / kv % attention.q + kv - attention.q ? 0 : -1e4;
    });
    dnnl::post_ops masked;
    masked.append_binary(dnnl::algorithm::binary_add, mask.get_desc());
    scaled.set_post_ops(masked);
    arguments.push_back({DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, {mask}});
  }
  p.add(dnnl::matmul::primitive_desc(p.engine(), queries, keys, grid, scaled), arguments);
  p.add(dnnl::softmax_forward::primitive_desc(p.engine(), kInference,
                                              dnnl::algorithm::softmax_accurate, grid, grid, 2),
        {{DNNL_ARG_SRC, {scores}}, {DNNL_ARG_DST, {scores}}});
  p.add(dnnl::matmul::primitive_desc(p.engine(), grid, values, queries),
        {{DNNL_ARG_SRC, {scores}},
         {DNNL_ARG_WEIGHTS, {p.load(operand::kValues, values, values)}},
         {DNNL_ARG_DST, {p.output(queries, queries)}}});
}

}  // namespace ridgebench::cpu
