#include "compiler/partition.hpp"

#include <algorithm>
#include <set>

#include "models/batch.hpp"
#include "models/counts.hpp"

namespace ridgebench {
namespace {

// A head with fewer outputs, as a classifier's, is cheaper to repeat than to gather.
constexpr Count kLeastGatheredColumns = 16;

/// With fewer key heads than chips, each chip has a copy of one.
ChipShare key_share(const Attention& attention, Count chips) {
  return {1, std::min(chips, attention.kv_heads)};
}

/// One chip's share of `width` values a token, if those are the queries, the keys or both.
std::optional<ChipShare> projection_share(Count width, const Attention& attention, Count chips) {
  const Count queries = product({attention.heads, attention.dim});
  const Count keys = product({attention.kv_heads, attention.dim});
  const ChipShare of_keys = key_share(attention, chips);
  if (width == queries) return ChipShare{1, chips};
  if (width == keys || width == 2 * keys) return of_keys;
  if (width != sum({queries, keys, keys})) return std::nullopt;
  return ChipShare{queries / chips + 2 * of_keys.part(keys), width};
}

/// What the kernels after one make of its result, up to the next products with weights.
struct Downstream {
  bool read = false;
  bool takes_slices = true;
  bool reaches_product = false;
  bool by_heads = false;  ///< A batch of products follows, as in attention that is spelled out.
  const Attention* attention = nullptr;

  void join(const Downstream& reader) {
    read = true;
    takes_slices = takes_slices && reader.takes_slices;
    reaches_product = reaches_product || reader.reaches_product;
    by_heads = by_heads || reader.by_heads;
    if (attention == nullptr) attention = reader.attention;
  }
};

class Partitioner {
 public:
  Partitioner(const Plan& plan, Count chips)
      : plan_(plan),
        chips_(chips),
        producers_(producers_of(plan)),
        outputs_(plan.outputs.begin(), plan.outputs.end()),
        downstream_(plan.nodes.size()),
        readers_(plan.nodes.size()) {
    for (std::size_t i = plan.nodes.size(); i-- > 0;) {
      for (const Producer& producer : producers_[i]) {
        downstream_[producer.node].join(as_reader(i));
        ++readers_[producer.node];
      }
      if (std::holds_alternative<Embedding>(plan.nodes[i].layer))
        largest_table_ = std::max(largest_table_, counts_of(plan.nodes[i].layer).table);
    }
  }

  std::vector<KernelSplit> finish() && {
    for (at_ = 0; at_ < plan_.nodes.size(); ++at_) {
      KernelSplit split{node().layer};
      std::visit([&](auto& kind) { divide(kind, split); }, split.layer);
      if (split.result == Held::partial_sum) split.then = Collective::all_reduce;
      if (split.result == Held::slice && is_output(at_)) split.then = Collective::gather;
      splits_.push_back(split);
    }
    return std::move(splits_);
  }

 private:
  [[nodiscard]] const PlanNode& node() const { return plan_.nodes[at_]; }

  /// Whether it multiplies by one matrix of weights.
  [[nodiscard]] bool is_linear(std::size_t index) const {
    const PlanNode& own = plan_.nodes[index];
    const auto* gemm = std::get_if<Gemm>(&own.layer);
    return gemm != nullptr && (gemm->batch == 1 || gemm->shared == Shared::b) &&
           !plan_.read_by(own, TensorRole::weight).empty();
  }

  [[nodiscard]] bool is_output(std::size_t index) const {
    return std::ranges::any_of(plan_.nodes[index].outputs, [&](TensorId id) {
      return plan_.tensors[id].role != TensorRole::kv_cache &&
             (!downstream_[index].read || outputs_.contains(id));
    });
  }

  /// What a node, with those after it, makes of its inputs.
  [[nodiscard]] Downstream as_reader(std::size_t index) const {
    if (is_linear(index)) return {.reaches_product = true};
    Downstream after = downstream_[index];
    const bool works_apart = std::visit(
        Overloaded{
            [&](const Gemm& gemm) { return after.by_heads = gemm.batch > 1; },
            [&](const Attention& attention) { return (after.attention = &attention) != nullptr; },
            [&](const Norm& norm) {
              if (norm.op == NormOp::softmax) return after.by_heads;
              return after.attention != nullptr && norm.width == after.attention->dim;
            },
            [](const Eltwise&) { return true; },
            [](const auto&) { return false; },
        },
        plan_.nodes[index].layer);
    after.takes_slices = after.takes_slices && works_apart;
    return after;
  }

  /// The producer of the largest slice that the node reads. It takes its own part of the others.
  [[nodiscard]] const Producer* sliced_input() const {
    const Producer* largest = nullptr;
    for (const Producer& producer : producers_[at_]) {
      if (splits_[producer.node].result == Held::slice &&
          (largest == nullptr || producer.elements > largest->elements)) {
        largest = &producer;
      }
    }
    return largest;
  }

  [[nodiscard]] InputError uneven(Count size, std::string_view what, std::string_view rule) const {
    return InputError(concat(plan_.name, ": ", chips_, " chips cannot share ", size, ' ', what,
                             " evenly",
                             node().name == plan_.name ? "" : ", at layer " + node().name,
                             "; --tensor-parallel must divide ", size, rule));
  }

  [[nodiscard]] Count evenly(Count size, std::string_view what) const {
    if (size % chips_ != 0) throw uneven(size, what, "");
    return size / chips_;
  }

  void check_heads(const Attention& attention) const {
    (void)evenly(attention.heads, "attention heads");
    if (attention.kv_heads % chips_ != 0 && chips_ % attention.kv_heads != 0)
      throw uneven(attention.kv_heads, "key and value heads", ", or be a multiple of it");
  }

  void hold(KernelSplit& split, Held result, ChipShare share, Count tokens = 1) const {
    split.result = result;
    split.share = share;
    split.tokens = tokens;
  }

  void divide(Gemm& gemm, KernelSplit& split) const {
    const Producer* sliced = sliced_input();
    if (sliced == nullptr) {
      if (is_linear(at_) && downstream_[at_].takes_slices) divide_columns(gemm, split);
    } else if (is_linear(at_)) {
      hold(split, Held::partial_sum, {ceil_div(gemm.k, chips_), gemm.k});
      gemm.k = split.share.kept;
    } else {
      gemm.batch = evenly(gemm.batch, "heads");
      hold(split, Held::slice, {1, chips_}, splits_[sliced->node].tokens);
      split.cache = split.share;
    }
  }

  void divide_columns(Gemm& gemm, KernelSplit& split) const {
    const Downstream& after = downstream_[at_];
    std::optional<ChipShare> share;
    if (const Attention* attention = after.attention) {
      check_heads(*attention);
      share = projection_share(gemm.n, *attention, chips_);
      if (share && share->of == gemm.n && attention->kv_heads < chips_)
        split.packed_for = *attention;
    } else if (!after.reaches_product) {
      if (gemm.n < kLeastGatheredColumns) return;
      share = {ceil_div(gemm.n, chips_), gemm.n};  // Engines pad the vocabulary.
    }
    if (gemm.n == 1) return;  // One value for all columns of another result, as a gate's.
    hold(split, Held::slice, share ? *share : ChipShare{evenly(gemm.n, "output features"), gemm.n},
         product({gemm.batch, gemm.m}));
    gemm.n = split.share.part(gemm.n);
  }

  void divide(Attention& attention, KernelSplit& split) const {
    if (!downstream_[at_].takes_slices) return;
    check_heads(attention);
    hold(split, Held::slice, {1, chips_}, product({attention.batch, attention.q}));
    split.cache = key_share(attention, chips_);
    attention.heads /= chips_;
    attention.kv_heads = split.cache.part(attention.kv_heads);
  }

  /// Whether it reads a slice, and so makes one.
  bool follows_slice(KernelSplit& split) const {
    const Producer* sliced = sliced_input();
    if (sliced == nullptr) return false;
    const KernelSplit& from = splits_[sliced->node];
    const Count elements = counts_of(node().layer).outputs;
    hold(split, Held::slice, from.share_of_view(elements, chips_), from.tokens);
    split.cache = split.share;
    if (elements == counts_of(plan_.nodes[sliced->node].layer).outputs)
      split.packed_for = from.packed_for;
    return true;
  }

  void divide(Norm& norm, KernelSplit& split) const {
    if (follows_slice(split)) norm.rows = split.share.part(norm.rows);
  }

  void divide(Eltwise& eltwise, KernelSplit& split) {
    if (!follows_slice(split)) return carry_partial_sums(eltwise, split);
    eltwise.size = split.share.part(eltwise.size);
    if (eltwise.size % eltwise.other == 0) return;
    const Count other = split.share.part(eltwise.other);
    eltwise.other = eltwise.size % other == 0 ? other : eltwise.size;
  }

  /// The sum of two partial sums is one, and so is a multiple of one. So routed and shared experts
  /// need one all-reduce between them.
  void carry_partial_sums(const Eltwise& eltwise, KernelSplit& split) {
    if (eltwise.act != Activation::none || producers_[at_].size() != 2) return;
    std::vector<std::size_t> partial;
    for (const auto& [index, elements] : producers_[at_]) {
      const auto* gemm = std::get_if<Gemm>(&plan_.nodes[index].layer);
      if (splits_[index].result == Held::partial_sum && readers_[index] == 1 && !is_output(index) &&
          elements == eltwise.size && plan_.nodes[index].count == node().count &&
          (gemm == nullptr || gemm->act == Activation::none)) {
        partial.push_back(index);
      }
    }
    const bool linear =
        (eltwise.op == EltwiseOp::add && partial.size() == 2) ||
        (node().op != Operator::divide && eltwise.op == EltwiseOp::mul && partial.size() == 1);
    if (!linear) return;
    for (const std::size_t index : partial) splits_[index].then = Collective::none;
    split.result = Held::partial_sum;
  }

  void divide(Moe& moe, KernelSplit& split) const {
    moe.intermediate = evenly(moe.intermediate, "features of an expert");
    hold(split, Held::partial_sum, {1, chips_});
  }

  /// Only the vocabulary is split. Tables of positions are small, and every chip has them.
  void divide(Embedding& table, KernelSplit& split) const {
    if (counts_of(table).table < largest_table_ ||
        !grows_with_batch(node().inputs, plan_.tensors[node().outputs.front()])) {
      return;
    }
    hold(split, Held::partial_sum, {ceil_div(table.rows, chips_), table.rows});
    table.rows = split.share.kept;
  }

  void divide(AllReduce& /*all*/, KernelSplit& /*split*/) const {
    throw InputError(concat(plan_.name, ": it has an all-reduce, so it is one chip's part of a ",
                            "network already, and --tensor-parallel cannot shard it again"));
  }

  /// Every chip repeats the other kinds.
  template <class Kind>
  void divide(const Kind& /*kind*/, KernelSplit& /*split*/) const {}

  const Plan& plan_;
  Count chips_;
  std::vector<std::vector<Producer>> producers_;
  std::set<TensorId> outputs_;
  std::vector<Downstream> downstream_;
  std::vector<Count> readers_;
  Count largest_table_ = 0;
  std::vector<KernelSplit> splits_;
  std::size_t at_ = 0;
};

}  // namespace

ChipShare KernelSplit::share_of_view(Count elements, Count chips) const {
  if (result != Held::slice) return {};
  if (!packed_for || elements % tokens != 0) return share;
  return projection_share(elements / tokens, *packed_for, chips).value_or(share);
}

std::vector<KernelSplit> partition(const Plan& plan, Count chips) {
  return Partitioner(plan, chips).finish();
}

}  // namespace ridgebench
