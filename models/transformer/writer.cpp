#include "models/transformer/writer.hpp"

namespace ridgebench::transformer {

double Quantisation::bytes_per_weight(Count in, Count out) const {
  const auto groups = [](Count size, Count group) {
    return real(group > 0 ? ceil_div(size, group) : 1);
  };
  const double beside =
      groups(in, group_in) * groups(out, group_out) * bytes_per_group + real(in) * bytes_per_input;
  return real(bits) / 8 + beside / (real(in) * real(out));
}

TensorView LayerWriter::add(const std::string& name, const Layer& layer,
                            std::vector<TensorView> inputs, Count steps) {
  Graph& graph = shared_.graph;
  const Count count = product({scope_.blocks, steps});
  return graph.whole(graph.add(scope_.node_prefix + name, layer, std::move(inputs), count));
}

TensorView LayerWriter::multiply(const std::string& name, const Layer& layer,
                                 std::vector<TensorView> inputs, const std::string& owner) {
  TensorView output = add(name, layer, std::move(inputs));
  if (const Quantisation* stored = quantisation(owner))
    shared_.graph.nodes.back().math = stored->math;
  return output;
}

TensorView LayerWriter::linear(const std::string& name, const TensorView& x, Count rows,
                               LinearSizes sizes) {
  const Gemm gemm{.m = rows, .n = sizes.out, .k = sizes.in, .bias = sizes.bias, .act = sizes.act};
  return multiply(name, gemm, {x, matrices(name, sizes)}, name);
}

TensorView LayerWriter::norm(const std::string& name, const TensorView& x, Count rows,
                             Count width) {
  parameters(name, product({width, model_.rms_norm ? 1 : 2}));
  return add(name, Norm{NormOp::layer, rows, width}, {x});
}

TensorView LayerWriter::eltwise(const std::string& name, EltwiseOp op, const TensorView& x,
                                const TensorView& y) {
  return add(name, Eltwise{op, x.shape.elements(), y.shape.elements()}, {x, y});
}

TensorView LayerWriter::matrices(const std::string& name, LinearSizes sizes, Count count) {
  const Count elements = product({count, sizes.in, sizes.out});
  parameters(name, sum({elements, sizes.bias ? product({count, sizes.out}) : 0}));
  Tensor tensor{.name = name,
                .role = TensorRole::weight,
                .shape = {{product({scope_.blocks, elements})}},
                .stays_wide = sizes.stays_wide};
  if (const Quantisation* stored = quantisation(name)) {
    tensor.format = stored->format;
    tensor.stored_width = stored->bytes_per_weight(sizes.in, sizes.out);
  }
  return {resident(std::move(tensor)), {{elements}}};
}

TensorView LayerWriter::experts(const std::string& name, const Moe& moe) {
  const Count hidden = moe.hidden;
  const Count inner = moe.intermediate;
  TensorView all = matrices(name, {hidden, inner}, product({3, moe.experts}));
  if (const Quantisation* stored = quantisation(name)) {
    shared_.graph.tensors[all.tensor].stored_width =
        (2 * stored->bytes_per_weight(hidden, inner) + stored->bytes_per_weight(inner, hidden)) / 3;
  }
  if (model_.biases.mlp)
    parameters(name + ".bias", product({moe.experts, sum({inner, inner, hidden})}));
  return all;
}

TensorView LayerWriter::cache(const std::string& name, Count batch, Count tokens, Count width,
                              Count read) {
  const TensorShape shape{{batch, scope_.blocks, tokens, width}, 0};
  (void)product({shape.elements(), sizeof(double)});  // Its bytes must fit a Count.
  return {resident({name, TensorRole::kv_cache, shape, model_.cache_format}),
          {{batch, read, width}, 0}};
}

void LayerWriter::link_phases(const std::string& cache, const std::vector<TensorView>& made,
                              std::vector<TensorView>& inputs) {
  const auto [entry, first] = shared_.cache_fills.try_emplace(scope_.weight_prefix + cache, made);
  if (!first) inputs.insert(inputs.end(), entry->second.begin(), entry->second.end());
}

void LayerWriter::parameters(const std::string& name, Count elements) {
  shared_.parameters[scope_.weight_prefix + name] = product({scope_.blocks, elements});
}

const Quantisation* LayerWriter::quantisation(const std::string& name) const {
  if (scope_.block == nullptr) return nullptr;
  const auto found = scope_.block->quantised.find(name);
  return found == scope_.block->quantised.end() ? nullptr : &model_.quantisations.at(found->second);
}

TensorId LayerWriter::resident(Tensor tensor) {
  tensor.name.insert(0, scope_.weight_prefix);
  const auto [entry, added] =
      shared_.residents.try_emplace(tensor.name, shared_.graph.tensors.size());
  if (added) shared_.graph.add(std::move(tensor));
  return entry->second;
}

}  // namespace ridgebench::transformer
