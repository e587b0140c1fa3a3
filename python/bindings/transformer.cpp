#include "python/bindings/transformer.hpp"

#include "models/transformer.hpp"
#include "python/bindings/convert.hpp"

// The fields of readers/huggingface/spec.py.
namespace ridgebench::transformer {

void each_field(Is<Quantisation> auto& value, auto visit) {
  RIDGEBENCH_FIELD(format);
  RIDGEBENCH_FIELD(bits);
  RIDGEBENCH_FIELD(group_in);
  RIDGEBENCH_FIELD(group_out);
  RIDGEBENCH_FIELD(bytes_per_group);
  RIDGEBENCH_FIELD(bytes_per_input);
  RIDGEBENCH_FIELD(math);
}

void each_field(Is<Block> auto& value, auto visit) {
  RIDGEBENCH_FIELD(window);
  RIDGEBENCH_FIELD(has_experts);
  RIDGEBENCH_FIELD(quantised);
}

void each_field(Is<Stack> auto& value, auto visit) {
  RIDGEBENCH_FIELD(blocks);
  RIDGEBENCH_FIELD(heads);
  RIDGEBENCH_FIELD(kv_heads);
  RIDGEBENCH_FIELD(head_dim);
  RIDGEBENCH_FIELD(mlp_width);
  RIDGEBENCH_FIELD(positions);
}

void each_field(Is<LatentAttention> auto& value, auto visit) {
  RIDGEBENCH_FIELD(query_rank);
  RIDGEBENCH_FIELD(kv_rank);
  RIDGEBENCH_FIELD(rotary_dim);
  RIDGEBENCH_FIELD(value_dim);
}

void each_field(Is<Experts> auto& value, auto visit) {
  RIDGEBENCH_FIELD(count);
  RIDGEBENCH_FIELD(top_k);
  RIDGEBENCH_FIELD(width);
  RIDGEBENCH_FIELD(shared_width);
  RIDGEBENCH_FIELD(shared_gate);
}

void each_field(Is<Image> auto& value, auto visit) {
  RIDGEBENCH_FIELD(channels);
  RIDGEBENCH_FIELD(height);
  RIDGEBENCH_FIELD(width);
  RIDGEBENCH_FIELD(patch_height);
  RIDGEBENCH_FIELD(patch_width);
}

void each_field(Is<HeadLayer> auto& value, auto visit) {
  RIDGEBENCH_FIELD(name);
  RIDGEBENCH_FIELD(width);
  RIDGEBENCH_FIELD(act);
  RIDGEBENCH_FIELD(all_tokens);
  RIDGEBENCH_FIELD(norm);
  RIDGEBENCH_FIELD(tied);
}

void each_field(Is<Biases> auto& value, auto visit) {
  RIDGEBENCH_FIELD(query_and_value);
  RIDGEBENCH_FIELD(key);
  RIDGEBENCH_FIELD(output);
  RIDGEBENCH_FIELD(mlp);
}

void each_field(Is<Model> auto& value, auto visit) {
  RIDGEBENCH_FIELD(width);
  RIDGEBENCH_FIELD(vocabulary);
  RIDGEBENCH_FIELD(encoder);
  RIDGEBENCH_FIELD(decoder);
  RIDGEBENCH_FIELD(image);
  RIDGEBENCH_FIELD(mel_bins);
  RIDGEBENCH_FIELD(segments);
  RIDGEBENCH_FIELD(scaled_embedding);
  RIDGEBENCH_FIELD(tied);
  RIDGEBENCH_FIELD(heads);
  RIDGEBENCH_FIELD(norm_place);
  RIDGEBENCH_FIELD(rms_norm);
  RIDGEBENCH_FIELD(biases);
  RIDGEBENCH_FIELD(fused_qkv);
  RIDGEBENCH_FIELD(rotary);
  RIDGEBENCH_FIELD(qk_norm);
  RIDGEBENCH_FIELD(sinks);
  RIDGEBENCH_FIELD(relative_buckets);
  RIDGEBENCH_FIELD(latent);
  RIDGEBENCH_FIELD(act);
  RIDGEBENCH_FIELD(gated);
  RIDGEBENCH_FIELD(fused_gate);
  RIDGEBENCH_FIELD(experts);
  RIDGEBENCH_FIELD(quantisations);
  RIDGEBENCH_FIELD(cache_format);
}

}  // namespace ridgebench::transformer

namespace ridgebench::bindings {

void bind_transformers(py::module_& module) {
  using namespace py::literals;
  module.def(
      "transformer_graph",
      [](const py::object& model, Count batch, Count input_len, Count output_len, bool training) {
        return request_graph(from_python<transformer::Model>(model, "model"),
                             {batch, input_len, output_len, training});
      },
      "model"_a, "batch"_a, "input_len"_a, "output_len"_a, "training"_a);
}

}  // namespace ridgebench::bindings
