// Attention is a product of two variables, elementwise work on its scores, a softmax, and a product
// with a third variable that sums over the softmax's axis. The sizes come from the layers and from
// counts of elements, so the operands may have any layout.
#include <algorithm>
#include <numeric>

#include "compiler/patterns/patterns.hpp"

namespace ridgebench {
namespace {

constexpr int kMostSteps = 12;  // Nodes between a softmax and either product.

/// The distance between neighbours along an axis, in elements.
Count stride_of(const std::vector<Count>& dims, std::size_t axis) {
  return TensorShape{{dims.begin() + static_cast<Count>(axis) + 1, dims.end()}}.elements();
}

bool is_product_of_variables(const Rewriter& net, const Node& node) {
  const Gemm* gemm = layer_as<Gemm>(node);
  return node.op == Operator::matmul && gemm != nullptr && !gemm->bias &&
         gemm->act == Activation::none && net.graph().variables_of(node).size() == 2 &&
         node.inputs.size() == 2;
}

class AttentionMatcher {
 public:
  AttentionMatcher(const Rewriter& net, const Node& last)
      : net_(net), last_(last), keys_(layer_as<Gemm>(last)->k) {}

  /// `side` is the operand of the last product that would be the probabilities.
  std::optional<Node> match(std::size_t side) && {
    const std::vector<Count>& dims = last_.inputs[side].shape.dims;
    if (dims.size() < 2) return std::nullopt;
    stride_ = side == 1 && dims[dims.size() - 2] == keys_ ? dims.back() : 1;
    const Node* softmax = find_softmax(last_.inputs[side]);
    if (softmax == nullptr) return std::nullopt;
    const auto rows = rows_of(*softmax);
    const Node* scores = rows ? find_scores(softmax->inputs[0], kMostSteps) : nullptr;
    if (scores == nullptr || guarded_) return std::nullopt;

    const Count width = layer_as<Gemm>(*scores)->k;
    const bool queries_first = scores->inputs[0].shape.elements() / width == rows->elements();
    std::vector inputs{scores->inputs[queries_first ? 0 : 1], scores->inputs[queries_first ? 1 : 0],
                       last_.inputs[1 - side]};
    const auto layer = layer_of(*rows, width, inputs);
    if (!layer) return std::nullopt;
    inputs.insert(inputs.end(), beside_.begin(), beside_.end());
    Node node{scores->name, layer, std::move(inputs), last_.outputs, last_.count};
    node.op = Operator::attention;
    if (scores->math == last_.math) node.math = last_.math;
    return node;
  }

 private:
  /// The maker of a value inside the pattern. One such value may be read by a guard too.
  const Node* inner(const TensorView& view) {
    const Node* node = net_.maker(view, last_);
    if (node == nullptr || guarded_ != view.tensor) return net_.sole_maker(view, last_);
    guarded_.reset();
    return net_.readers(view.tensor) == 2 ? node : nullptr;
  }

  /// For a guard, which zeroes the rows that a mask hides whole: the probabilities.
  const TensorView* behind_guard(const Node& select) {
    const auto variables = net_.graph().variables_of(select);
    if (guarded_ || variables.size() != 2 || variables[0] != select.inputs.data()) return nullptr;
    const TensorView* tested = variables[0];
    for (int step = 0; tested != nullptr && step < kMostSteps; ++step) {
      const Node* test = net_.sole_maker(*tested, last_);
      if (test == nullptr) {
        guarded_ = tested->tensor;
        return variables[1];
      }
      tested = net_.only_variable(*test);
    }
    return nullptr;
  }

  /// Follows the axis that the last product sums over to the input of a transpose.
  bool follow_axis(const Node& transpose) {
    const std::vector<Count>& after = net_.graph().tensors[transpose.outputs[0]].shape.dims;
    const std::vector<Count>& before = transpose.inputs[0].shape.dims;
    for (std::size_t axis = 0; axis < std::min(after.size(), transpose.axes.size()); ++axis) {
      const auto source = static_cast<std::size_t>(transpose.axes[axis]);
      if (after[axis] == keys_ && stride_of(after, axis) == stride_ && source < before.size()) {
        stride_ = stride_of(before, source);
        return true;
      }
    }
    return false;
  }

  const Node* find_softmax(const TensorView& probabilities) {
    const TensorView* view = &probabilities;
    for (int step = 0; view != nullptr && step < kMostSteps; ++step) {
      const Node* node = inner(*view);
      if (node == nullptr || node->op == Operator::softmax) return node;
      if (node->op == Operator::select) {
        view = behind_guard(*node);
      } else if (node->op == Operator::transpose ? follow_axis(*node)
                                                 : net_.is_view(*node) || net_.is_scaling(*node)) {
        view = net_.only_variable(*node);
      } else {
        break;
      }
    }
    return nullptr;
  }

  /// The softmax's shape without its axis, if that is the one that the last product sums over.
  [[nodiscard]] std::optional<TensorShape> rows_of(const Node& softmax) const {
    const Norm* norm = layer_as<Norm>(softmax);
    std::vector<Count> dims = softmax.inputs[0].shape.dims;
    const std::size_t axis = softmax.axes.empty() ? dims.size() - 1 : softmax.axes[0];
    if (norm == nullptr || norm->width != keys_ || dims.size() < 2 || axis >= dims.size() ||
        dims[axis] != keys_ || stride_of(dims, axis) != stride_) {
      return std::nullopt;
    }
    dims.erase(dims.begin() + static_cast<Count>(axis));
    return TensorShape{dims};
  }

  /// The first product. What else the nodes on the way from it read goes into `beside_`.
  const Node* find_scores(const TensorView& view, int steps) {
    using enum Operator;
    const Node* node = steps > 0 ? inner(view) : nullptr;
    if (node == nullptr || is_product_of_variables(net_, *node)) return node;
    if (!net_.is_view(*node) &&
        !is_one_of(*node, {add, subtract, multiply, divide, select, tanh, clip, transpose})) {
      return nullptr;
    }
    for (std::size_t i = node->op == select ? 1 : 0; i < node->inputs.size(); ++i) {
      if (node->inputs[i].shape.elements() != view.shape.elements()) continue;
      if (const Node* scores = find_scores(node->inputs[i], steps - 1)) {
        for (const TensorView& input : node->inputs) {
          if (&input != &node->inputs[i]) beside_.push_back(input);
        }
        return scores;
      }
    }
    return nullptr;
  }

  /// Keys and values of two widths have the MACs and the bytes of their mean width.
  [[nodiscard]] std::optional<Layer> layer_of(const TensorShape& rows, Count key_width,
                                              const std::vector<TensorView>& qkv) const {
    const Count queries = rows.elements();
    const Count value_width = net_.size_of(last_) / queries;
    const Count groups = qkv[1].shape.elements() / key_width / keys_;
    if (groups == 0 || queries % groups != 0 || (key_width + value_width) % 2 != 0 ||
        qkv[0].shape.elements() != product({queries, key_width}) ||
        qkv[1].shape.elements() != product({groups, keys_, key_width}) ||
        qkv[2].shape.elements() != product({groups, keys_, value_width})) {
      return std::nullopt;
    }
    const Count tokens =
        queries / rows.dims.back() % groups == 0 ? rows.dims.back() : queries / groups;
    // With fewer axes, the batch and the heads are one.
    const Count batch =
        std::gcd(groups, rows.dims.size() > 2 ? rows.dims[0] : net_.graph().batch.value_or(1));
    return Attention{.batch = batch,
                     .heads = queries / tokens / batch,
                     .q = tokens,
                     .kv = keys_,
                     .dim = (key_width + value_width) / 2,
                     .kv_heads = groups / batch};
  }

  const Rewriter& net_;
  const Node& last_;
  Count keys_;
  Count stride_ = 1;                 ///< The keys' stride in the value that the walk has reached.
  std::optional<TensorId> guarded_;  ///< What a guard tests, until the walk reaches it.
  std::vector<TensorView> beside_;
};

}  // namespace

std::optional<Node> match_attention(const Rewriter& net, const Node& last) {
  if (!is_product_of_variables(net, last)) return std::nullopt;
  auto found = AttentionMatcher(net, last).match(0);
  return found ? found : AttentionMatcher(net, last).match(1);
}

}  // namespace ridgebench
