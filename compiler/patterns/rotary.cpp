// With a and b the two halves of x, or its even and its odd elements, a rotary embedding is either
//   x cos + concat(-b, a) sin, or
//   concat(a cos - b sin, b cos + a sin).
#include <algorithm>
#include <array>

#include "compiler/patterns/patterns.hpp"

namespace ridgebench {
namespace {

class RotaryMatcher {
 public:
  RotaryMatcher(const Rewriter& net, const Node& last) : net_(net), last_(last) {}

  [[nodiscard]] std::optional<Node> whole_form() const {
    const auto products = products_of(&last_);
    if (!products) return std::nullopt;
    for (const int turn : {0, 1, 2, 3}) {
      const Node& plain = *(*products)[turn / 2];
      const Node& turned = *(*products)[1 - turn / 2];
      const auto source = source_of_swap(inner(turned.inputs[turn % 2], {Operator::concat}));
      for (const int side : {0, 1}) {
        const TensorView& x = plain.inputs[side];
        if (source && x.shape.elements() == net_.size_of(last_) &&
            (x.tensor == *source || sliced_from(x) == source)) {
          return joined(plain, {x, plain.inputs[1 - side], turned.inputs[1 - turn % 2]});
        }
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Node> pair_form() const {
    if (last_.op != Operator::concat || last_.inputs.size() != 2) return std::nullopt;
    const auto first = products_of(inner(last_.inputs[0], {Operator::add, Operator::subtract}));
    const auto second = products_of(inner(last_.inputs[1], {Operator::add, Operator::subtract}));
    if (!first || !second) return std::nullopt;
    std::vector<TensorView> inputs{{0, net_.graph().tensors[last_.outputs[0]].shape}};
    std::vector<TensorView> halves;
    for (const Node* product : {(*first)[0], (*first)[1], (*second)[0], (*second)[1]}) {
      const int side = is_half(product->inputs[0]) ? 0 : 1;
      halves.push_back(product->inputs[side]);
      inputs.push_back(product->inputs[1 - side]);
    }
    const auto source = source_of(halves[0], halves[1]);
    if (!source || std::minmax(halves[0].tensor, halves[1].tensor) !=
                       std::minmax(halves[2].tensor, halves[3].tensor)) {
      return std::nullopt;
    }
    inputs[0].tensor = *source;
    return joined(*(*first)[0], std::move(inputs));
  }

 private:
  /// The maker of a value that stays inside the pattern, if it is one of those operators.
  [[nodiscard]] const Node* inner(const TensorView& view,
                                  std::initializer_list<Operator> ops) const {
    const Node* node = net_.sole_maker(view, last_);
    return node != nullptr && is_one_of(*node, ops) && node->inputs.size() == 2 ? node : nullptr;
  }

  [[nodiscard]] std::optional<std::array<const Node*, 2>> products_of(const Node* sum) const {
    if (sum == nullptr || !is_one_of(*sum, {Operator::add, Operator::subtract}) ||
        sum->inputs.size() != 2) {
      return std::nullopt;
    }
    const Node* left = inner(sum->inputs[0], {Operator::multiply});
    const Node* right = inner(sum->inputs[1], {Operator::multiply});
    if (left == nullptr || right == nullptr) return std::nullopt;
    return std::array{left, right};
  }

  [[nodiscard]] std::optional<TensorId> sliced_from(const TensorView& part) const {
    const Node* slice = net_.maker(part, last_);
    if (slice == nullptr || slice->op != Operator::slice) return std::nullopt;
    const TensorView* whole = net_.only_variable(*slice);
    return whole == slice->inputs.data() && whole != nullptr ? std::optional(whole->tensor)
                                                             : std::nullopt;
  }

  [[nodiscard]] bool is_half(const TensorView& part) const {
    const Count size = net_.size_of(last_);
    return size > 0 && size % 2 == 0 && part.shape.elements() == size / 2 && sliced_from(part);
  }

  /// The tensor that they are two different halves of.
  [[nodiscard]] std::optional<TensorId> source_of(const TensorView& a, const TensorView& b) const {
    if (a.tensor == b.tensor || !is_half(a) || !is_half(b) || sliced_from(a) != sliced_from(b))
      return std::nullopt;
    return sliced_from(a);
  }

  /// The sign may be in the table instead.
  [[nodiscard]] const TensorView& without_sign(const TensorView& half) const {
    const Node* node = net_.sole_maker(half, last_);
    if (node == nullptr || (node->op != Operator::negate && !net_.is_scaling(*node))) return half;
    const TensorView* before = net_.only_variable(*node);
    return before != nullptr ? *before : half;
  }

  [[nodiscard]] std::optional<TensorId> source_of_swap(const Node* concat) const {
    if (concat == nullptr) return std::nullopt;
    return source_of(without_sign(concat->inputs[0]), without_sign(concat->inputs[1]));
  }

  [[nodiscard]] Node joined(const Node& first, std::vector<TensorView> inputs) const {
    const Count size = net_.size_of(last_);
    return {first.name,        Eltwise{EltwiseOp::mul, size, size},
            std::move(inputs), last_.outputs,
            last_.count,       Operator::rotary};
  }

  const Rewriter& net_;
  const Node& last_;
};

}  // namespace

std::optional<Node> match_rotary(const Rewriter& net, const Node& last) {
  const RotaryMatcher matcher(net, last);
  return last.op == Operator::concat ? matcher.pair_form() : matcher.whole_form();
}

}  // namespace ridgebench
