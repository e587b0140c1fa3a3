// A mixture of experts. The experts are an axis of its products, so their number costs no time
// here.
#include "backends/emulation/lowering/plan_builder.hpp"

namespace ridgebench::emulation {
namespace {

/// The products of one group of experts. Their activations have a row for each of the
/// [top_k][tokens] choices.
Contraction group_product(const Moe::Group& group, int from, int weights, int to, Count k,
                          Count n) {
  const Dim experts = by(kGroup, group.experts);
  const Dim rows = by(kX, group.rows);
  const Dim depth = by(kChannel, k);
  const Dim columns = by(kColumn, n);
  return {shape_of({{kGroup, group.experts}, {kX, group.rows}, {kChannel, k}, {kColumn, n}}),
          dense(from, {experts, rows, depth}, group.first_choice * k),
          dense(weights, {experts, depth, columns}, group.first * k * n),
          dense(to, {experts, rows, columns}, group.first_choice * n)};
}

}  // namespace

Plans lower(const Moe& moe, const PlanBuilder& blank) {
  PlanBuilder builder = blank;
  const Count choices = moe.tokens * moe.top_k;
  const Encoding between = builder.numerics.between_jobs(kExpertRange);
  const auto multiply = [&](int from, int operand, Count k, Count n) {
    const int weights = builder.operand(operand, Role::weights);
    const int to = builder.temporary(choices * n, between, kExpertRange);
    for (const Moe::Group& group : moe.groups())
      builder.then(group_product(group, from, weights, to, k, n));
    return to;
  };
  const Dim tokens = by(kX, moe.tokens);
  const Dim hidden = by(kColumn, moe.hidden);

  // Each token is copied to its experts.
  const int routed = builder.stored(Role::temporary, choices * moe.hidden, 1);
  Expression route =
      builder.expression(shape_of({{kY, moe.top_k}, {kX, moe.tokens}, {kColumn, moe.hidden}}));
  route.store(dense(routed, {by(kY, moe.top_k), tokens, hidden}),
              route.load(dense(builder.operand(operand::kInput), {tokens, hidden})));
  builder.then(route.finish());

  const int gate = multiply(routed, operand::kGate, moe.hidden, moe.intermediate);
  const int up = multiply(routed, operand::kUp, moe.hidden, moe.intermediate);
  const int gated = builder.stored(Role::temporary, choices * moe.intermediate, kExpertRange);
  const std::vector units{by(kX, choices), by(kColumn, moe.intermediate)};
  Expression gating = builder.expression(shape_of({{kX, choices}, {kColumn, moe.intermediate}}));
  const int opened = gating.activation(Activation::silu, gating.load(dense(gate, units)));
  gating.store(dense(gated, units), gating.multiply(opened, gating.load(dense(up, units))));
  builder.then(gating.finish());

  const int results = multiply(gated, operand::kDown, moe.intermediate, moe.hidden);
  const int output = builder.output();
  Expression mean =
      builder.expression(shape_of({{kX, moe.tokens}, {kTapX, moe.top_k}, {kColumn, moe.hidden}}));
  const int each = mean.load(dense(results, {by(kTapX, moe.top_k), tokens, hidden}));
  mean.store(dense(output, {tokens, hidden}),
             mean.affine(mean.reduce(Reduce::sum, each), 1 / real(moe.top_k)));
  builder.then(mean.finish());
  return {builder.finish(output)};
}

}  // namespace ridgebench::emulation
