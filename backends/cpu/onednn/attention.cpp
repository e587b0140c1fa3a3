#include <cmath>

#include "backends/cpu/onednn/pipeline.hpp"

namespace ridgebench::cpu {

void build(const Attention& attention, Pipeline& p) {
  // The heads that share a key head become more rows of one product. The operands have four axes
  // because oneDNN broadcasts a mask over no other shape without falling to its reference code.
  const Count batch = attention.batch;
  const Count heads = attention.kv_heads;
  const Count rows = attention.heads / attention.kv_heads * attention.q;
  const Count kv = attention.kv;
  const Count dim = attention.dim;
  const Desc queries = p.plain({batch, heads, rows, dim});
  const Desc keys = p.strided({batch, heads, dim, kv}, {heads * kv * dim, kv * dim, 1, dim});
  const Desc values = p.plain({batch, heads, kv, dim});
  const Desc grid = p.plain({batch, heads, rows, kv});
  const dnnl::memory scores = p.allocate(grid);

  Pipeline::Call call{.arguments = {{DNNL_ARG_SRC, {p.input(operand::kInput, queries)}},
                                    {DNNL_ARG_WEIGHTS, {p.input(operand::kKeys, keys)}},
                                    {DNNL_ARG_DST, {scores}}}};
  p.scale(call, DNNL_ARG_SRC, 1 / std::sqrt(real(dim)));
  if (attention.causal || attention.window > 0) {
    const dnnl::memory mask = p.floats({1, 1, rows, kv}, [&](Count i) {
      const Attention::Keys seen = attention.seen(i / kv % attention.q);
      return i % kv >= seen.begin && i % kv < seen.end ? 0 : -1e4;
    });
    dnnl::post_ops masked;
    masked.append_binary(dnnl::algorithm::binary_add, mask.get_desc());
    call.attributes.set_post_ops(masked);
    call.arguments.push_back({DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, {mask}});
  }
  p.add(dnnl::matmul::primitive_desc(p.engine(), queries, keys, grid, call.attributes),
        call.arguments);
  p.add(dnnl::softmax_forward::primitive_desc(p.engine(), kInference,
                                              dnnl::algorithm::softmax_accurate, grid, grid, 3),
        {{DNNL_ARG_SRC, {scores}}, {DNNL_ARG_DST, {scores}}});
  p.add(dnnl::matmul::primitive_desc(p.engine(), grid, values, queries),
        {{DNNL_ARG_SRC, {scores}},
         {DNNL_ARG_WEIGHTS, {p.input(operand::kValues, values)}},
         {DNNL_ARG_DST, {p.output(queries)}}});
}

}  // namespace ridgebench::cpu
