#include "compiler/patterns/caches.hpp"

#include <algorithm>

namespace ridgebench {
namespace {

/// Older exports stack their keys and values into one output.
bool moves_elements(const Rewriter& net, const Node& node) {
  return !net.is_removed(node) && (node.op == Operator::concat || is_layout(net, node));
}

/// Narrows a view of all the layer's keys or values to those inside its window.
TensorView inside_window(const TensorView& all, const Attention& layer) {
  if (layer.keys_read() == layer.kv) return all;
  const Count each = all.shape.elements() / layer.kv / layer.batch;
  return {all.tensor, {{layer.batch, layer.keys_read(), each}, 0}};
}

}  // namespace

CacheFinder::CacheFinder(Rewriter& net) : net_(net), returned_(net.graph().tensors.size()) {
  const Graph& graph = net.graph();
  for (const TensorId output : graph.outputs) returned_[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::any_of(node->outputs, [&](TensorId id) { return returned_[id]; }) &&
        moves_elements(net, *node)) {
      for (const TensorView& input : node->inputs) returned_[input.tensor] = true;
    }
  }
}

std::optional<TensorId> CacheFinder::returned_form(const OperandSource& source) const {
  const auto form = std::ranges::find_if(source.forms, [&](TensorId id) { return returned_[id]; });
  return form == source.forms.end() ? std::nullopt : std::optional(*form);
}

TensorView CacheFinder::grown(const OperandSource::Past& past) {
  Tensor& cache = net_.tensor(past.read.tensor);
  cache.role = TensorRole::kv_cache;
  net_.tensor(past.concat->outputs[0]).role = TensorRole::activation;  // Even if read in part.
  const std::vector<Count>& before = past.concat->inputs[0].shape.dims;
  const std::vector<Count>& after = net_.tensor(past.concat->outputs[0]).shape.dims;
  // From the last axis on, as the cache may stack keys and values, or blocks, in front.
  std::vector<Count>& dims = cache.shape.dims;
  if (before.size() == after.size() && dims.size() >= before.size() &&
      std::equal(before.rbegin(), before.rend(), dims.rbegin())) {
    std::copy(after.rbegin(), after.rend(), dims.rbegin());
  }
  return past.read;
}

TensorView CacheFinder::filled(TensorId form) {
  if (const auto held = held_by_.find(form); held != held_by_.end())
    return net_.graph().whole(held->second);
  Tensor cache = net_.tensor(form);
  cache.role = TensorRole::kv_cache;
  return net_.graph().whole(net_.add(std::move(cache)));
}

std::vector<TensorView> CacheFinder::caches_of(const Attention& layer, const OperandSource& keys,
                                               const OperandSource& values) {
  const auto key_form = returned_form(keys);
  const auto value_form = returned_form(values);
  const bool returns_both = key_form && value_form && key_form != value_form;
  std::vector<TensorView> caches;
  for (const auto& [source, form] : {std::pair(&keys, key_form), std::pair(&values, value_form)}) {
    if (!source->past && !returns_both) continue;
    const TensorView cache = source->past ? grown(*source->past) : filled(*form);
    for (const TensorId each : source->forms) {
      held_by_[each] = cache.tensor;
      net_.tensor(each).role = TensorRole::activation;  // The reader may have marked a `present`.
    }
    caches.push_back(inside_window(cache, layer));
  }
  return caches;
}

void CacheFinder::hold_inputs(const OperandSource& queries, const OperandSource& keys,
                              const OperandSource& values) {
  for (const OperandSource* source : {&keys, &values}) {
    const TensorId given = source->parts[0].tensor;
    if (!source->past && given != queries.parts[0].tensor &&
        net_.tensor(given).role == TensorRole::input) {
      net_.tensor(given).role = TensorRole::kv_cache;
    }
  }
}

void CacheFinder::return_caches() {
  if (held_by_.empty()) return;
  const Graph& graph = net_.graph();
  const auto is_held = [&](const TensorView* input) { return held_by_.contains(input->tensor); };
  for (const Node& node : graph.nodes) {
    if (!moves_elements(net_, node)) continue;
    const auto variables = graph.variables_of(node);
    if (variables.empty() || !std::ranges::all_of(variables, is_held)) continue;
    for (const TensorId output : node.outputs)
      held_by_.try_emplace(output, held_by_.at(variables[0]->tensor));
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    if (const auto held = held_by_.find(graph.outputs[i]); held != held_by_.end())
      net_.replace_output(i, held->second);
  }
}

}  // namespace ridgebench
