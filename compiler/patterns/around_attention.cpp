// An attention kernel reads and writes through strides, shares a key head among its group, scales
// its scores and appends to its cache. So the nodes that a file has for those do not run.
#include <algorithm>

#include "compiler/patterns/caches.hpp"
#include "compiler/patterns/patterns.hpp"

namespace ridgebench {
namespace {

constexpr int kMostKernelsPassed = 3;

bool is_attention(const Node& node) {
  return node.op == Operator::attention && layer_as<Attention>(node) != nullptr &&
         node.inputs.size() >= 3;
}

/// For one token, exporters make the heads of a group the rows of one product.
void unfold_groups(const Graph& graph, const OperandSource& queries, Attention& layer) {
  const std::vector<Count> unfolded{layer.batch, product({layer.heads, layer.q}), 1};
  if (layer.heads == 1 || layer.causal || layer.window > 0) return;
  for (const TensorId form : queries.forms) {
    const std::vector<Count>& dims = graph.tensors[form].shape.dims;
    if (dims.size() == 4 && std::equal(unfolded.begin(), unfolded.end(), dims.begin())) {
      layer.heads = unfolded[1];
      layer.q = 1;
    }
  }
}

void apply_mask(const Graph& graph, const TensorView& view, Attention& layer) {
  const auto& mask = graph.tensors[view.tensor].mask;
  const std::vector<Count>& dims = view.shape.dims;
  if (!mask || dims.empty() || dims.back() != layer.kv || layer.q > layer.kv ||
      (dims.size() > 1 ? dims[dims.size() - 2] : 1) != layer.q) {
    return;
  }
  layer.causal = layer.causal || mask->causal;
  if (mask->window > 0 && (layer.window == 0 || mask->window < layer.window))
    layer.window = mask->window;
}

/// The rotary embedding and the norm of queries or keys also read through strides.
void bypass_layout_before(Rewriter& net, const Node& reader, const TensorView& operand) {
  const Node* node = net.maker(operand, reader);
  for (int passed = 0; node != nullptr && passed < kMostKernelsPassed; ++passed) {
    const Norm* norm = layer_as<Norm>(*node);
    const bool is_head_norm = norm != nullptr && norm->op == NormOp::layer &&
                              norm->width == layer_as<Attention>(reader)->dim;
    if ((node->op != Operator::rotary && !is_head_norm) || node->inputs.empty()) return;
    const OperandSource source = source_of(net, *node, node->inputs[0], nullptr, 1);
    if (source.parts.size() != 1) return;
    Node direct = *node;
    direct.inputs[0] = source.parts[0];
    net.replace(*node, std::move(direct));
    node = net.maker(source.parts[0], reader);
  }
}

/// A kernel counts one read of each tensor, so the first view of a packed one stands for them all.
void merge_views(const Graph& graph, std::vector<TensorView>& views) {
  for (auto first = views.begin(); first != views.end(); ++first) {
    Count read = 0;
    for (auto view = first; view != views.end(); ++view)
      read = sum({read, view->tensor == first->tensor ? view->shape.elements() : 0});
    const TensorShape& whole = graph.tensors[first->tensor].shape;
    if (read > first->shape.elements())
      first->shape = read >= whole.elements() ? whole : TensorShape{{read}, 0};
  }
}

void absorb_inputs(Rewriter& net, const Node& node, CacheFinder& finder) {
  Attention layer = *layer_as<Attention>(node);
  const OperandSource queries = source_of(net, node, node.inputs[0], nullptr, 1);
  OperandSource keys = source_of(net, node, node.inputs[1], &layer, layer.kv_heads);
  OperandSource values = source_of(net, node, node.inputs[2], &layer, layer.kv_heads);
  if (keys.repeats != values.repeats) {
    keys = source_of(net, node, node.inputs[1], &layer, 1);
    values = source_of(net, node, node.inputs[2], &layer, 1);
  }
  layer.kv_heads /= keys.repeats;
  unfold_groups(net.graph(), queries, layer);
  for (std::size_t i = 3; i < node.inputs.size(); ++i)
    apply_mask(net.graph(), node.inputs[i], layer);

  // With a cache of its own, the keys and values are those of the new tokens alone.
  const bool has_cache =
      std::any_of(node.inputs.begin() + 3, node.inputs.end(), [&](const TensorView& input) {
        return net.graph().tensors[input.tensor].role == TensorRole::kv_cache;
      });
  if (layer.kv != layer.q && !has_cache) finder.hold_inputs(queries, keys, values);

  Node direct = node;
  direct.layer = layer;
  direct.inputs = finder.caches_of(layer, keys, values);
  for (const OperandSource& source : {values, keys, queries})
    direct.inputs.insert(direct.inputs.begin(), source.parts.begin(), source.parts.end());
  merge_views(net.graph(), direct.inputs);
  const std::size_t operands = direct.inputs.size();
  direct.inputs.insert(direct.inputs.end(), node.inputs.begin() + 3, node.inputs.end());
  net.replace(node, std::move(direct));
  for (std::size_t i = 0; i < operands; ++i) bypass_layout_before(net, node, node.inputs[i]);
}

void absorb_if_after_attention(Rewriter& net, const Node& node) {
  const TensorView* x = net.only_variable(node);
  if (x == nullptr || (node.op != Operator::transpose && !net.is_view(node))) return;
  const Node* maker = net.maker(*x, node);
  if (maker != nullptr && is_attention(*maker) && maker->outputs[0] == x->tensor &&
      net.readers(x->tensor) == 1) {
    net.absorb(*maker, node);
  }
}

}  // namespace

void absorb_around_attention(Rewriter& net) {
  CacheFinder finder(net);
  for (const Node& node : net.graph().nodes) {
    if (net.is_removed(node)) continue;
    if (is_attention(node)) {
      absorb_inputs(net, node, finder);
    } else {
      absorb_if_after_attention(net, node);
    }
  }
  finder.return_caches();
}

}  // namespace ridgebench
