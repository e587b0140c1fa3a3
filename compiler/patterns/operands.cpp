#include "compiler/patterns/operands.hpp"

#include <algorithm>

namespace ridgebench {
namespace {

constexpr int kMostNodesPassed = 32;
constexpr std::size_t kMostParts = 4;

class OperandTracer {
 public:
  OperandTracer(const Rewriter& net, const Node& reader, const Attention* keys, Count most_repeats)
      : net_(net), reader_(reader), keys_(keys), most_repeats_(most_repeats) {}

  OperandSource trace(const TensorView& operand) && {
    follow(operand, false);
    return std::move(source_);
  }

 private:
  /// The same elements, or fewer, in the tensor that they were taken from.
  static TensorView narrowed(const TensorView& view, const TensorView& input) {
    return {input.tensor,
            input.shape.elements() < view.shape.elements() ? input.shape : view.shape};
  }

  void follow(TensorView view, bool is_part) {
    for (; steps_ < kMostNodesPassed; ++steps_) {
      const Node* node = net_.maker(view, reader_);
      if (node == nullptr) break;
      if (!is_part && net_.graph().tensors[view.tensor].shape.elements() <= view.shape.elements())
        source_.forms.push_back(view.tensor);
      if (is_layout(net_, *node) || net_.is_scaling(*node) ||
          (node->op == Operator::expand && take_repeats(*node, is_part))) {
        view = narrowed(view, *net_.only_variable(*node));
      } else if (node->op == Operator::concat && !is_part && take_past(*node, view)) {
        view = narrowed(view, new_tokens(*node));
      } else if (node->op == Operator::concat && !is_part && joins_rotated_part(*node)) {
        for (const TensorView& part : node->inputs) follow(narrowed(view, part), true);
        return;
      } else {
        break;
      }
    }
    source_.parts.push_back(std::move(view));
  }

  /// Whether it repeats heads, and neither samples nor the elements of a head.
  bool take_repeats(const Node& expand, bool is_part) {
    const TensorView* x = net_.only_variable(expand);
    const TensorShape& made = net_.graph().tensors[expand.outputs[0]].shape;
    if (keys_ == nullptr || x == nullptr || x->shape.elements() == 0 || made.dims.size() < 3 ||
        x->shape.dims.size() != made.dims.size() || x->shape.dims.front() != made.dims.front() ||
        x->shape.dims.back() != made.dims.back()) {
      return false;
    }
    if (is_part) return true;  // Latent attention's heads share their rotated part.
    const Count repeats = product({source_.repeats, made.elements() / x->shape.elements()});
    if (repeats == 0 || most_repeats_ % repeats != 0) return false;
    source_.repeats = repeats;
    return true;
  }

  /// Whether it appends tokens to an input of the graph, or writes them into a cache.
  bool take_past(const Node& concat, const TensorView& view) {
    if (keys_ == nullptr || source_.past || net_.graph().variables_of(concat).size() < 2)
      return false;
    TensorView past = concat.inputs[0];
    for (; steps_ < kMostNodesPassed; ++steps_) {
      const Node* node = net_.maker(past, reader_);
      if (node == nullptr || !is_layout(net_, *node)) break;
      past = *net_.only_variable(*node);
    }
    const TensorRole role = net_.graph().tensors[past.tensor].role;
    const std::vector<Count>& dims = net_.graph().tensors[concat.outputs[0]].shape.dims;
    const std::size_t axis = concat.axes.empty() ? dims.size() : concat.axes[0];
    const bool appends = concat.inputs.size() == 2 && axis < dims.size() && dims[axis] >= keys_->kv;
    if (role != TensorRole::kv_cache && !(role == TensorRole::input && appends)) return false;
    source_.past = {{past.tensor, view.shape}, &concat};
    return true;
  }

  /// A scatter also has indices, which are fewer or have no floating-point format.
  [[nodiscard]] const TensorView& new_tokens(const Node& concat) const {
    const auto variables = net_.graph().variables_of(concat);
    return **std::max_element(variables.begin() + 1, variables.end(), [&](auto* a, auto* b) {
      const auto rank = [&](const TensorView* x) {
        return std::pair(net_.graph().tensors[x->tensor].format.has_value(), x->shape.elements());
      };
      return rank(a) < rank(b);
    });
  }

  /// A rotary embedding of some elements or tokens works in place.
  [[nodiscard]] bool joins_rotated_part(const Node& concat) const {
    return concat.inputs.size() <= kMostParts &&
           std::ranges::any_of(concat.inputs, [&](const TensorView& part) {
             const Node* node = net_.maker(part, reader_);
             if (node != nullptr && node->op == Operator::expand)
               node = net_.maker(node->inputs[0], reader_);
             return node != nullptr && node->op == Operator::rotary;
           });
  }

  const Rewriter& net_;
  const Node& reader_;
  const Attention* keys_;
  Count most_repeats_;
  OperandSource source_;
  int steps_ = 0;
};

}  // namespace

bool is_layout(const Rewriter& net, const Node& node) {
  if (!is_one_of(node, {Operator::transpose, Operator::slice})) return net.is_view(node);
  return !node.inputs.empty() && net.only_variable(node) == node.inputs.data();
}

OperandSource source_of(const Rewriter& net, const Node& reader, const TensorView& operand,
                        const Attention* keys, Count most_repeats) {
  return OperandTracer(net, reader, keys, most_repeats).trace(operand);
}

}  // namespace ridgebench
