// Layers that are one vector expression.
#include "backends/emulation/lowering/plan_builder.hpp"

namespace ridgebench::emulation {
namespace {

using operand::kInput;

Plans conclude(PlanBuilder& builder, Expression& e, std::vector<Dim> dims, int value) {
  const int output = builder.output();
  e.store(dense(output, std::move(dims)), value);
  builder.then(e.finish());
  return {builder.finish(output)};
}

Plans local_response(const Norm& norm, PlanBuilder& builder) {
  Expression e =
      builder.expression(shape_of({{kX, norm.rows}, {kTapX, norm.window}, {kColumn, norm.width}}));
  const std::vector dims{by(kX, norm.rows), by(kColumn, norm.width)};
  const int input = builder.operand(kInput);
  const int around =
      e.load(dense(input, {dims[0], {norm.width, {{{kColumn, 1}, {kTapX, 1}}}, -norm.window / 2}}));
  const int damping =
      e.power(e.affine(e.dot(around, around), 1 / real(norm.window), 1), -Norm::kLrnPower, 1);
  return conclude(builder, e, dims, e.multiply(damping, e.load(dense(input, dims))));
}

}  // namespace

Plans lower(const Pool& pool, const PlanBuilder& blank) {
  PlanBuilder builder = blank;
  WindowLoops loops(pool.window, pool.batch, pool.output_size());
  loops.extent[kColumn] = pool.channels;
  const Dim channels = by(kColumn, pool.channels);
  Expression e = builder.expression(loops.extent);
  Access input = dense(builder.operand(kInput), followed_by(loops.input, channels));
  if (pool.op == PoolOp::max) input.fill = -builder.problem.operands()[kInput].range;
  const int x = e.load(std::move(input));
  const int result = pool.op == PoolOp::max
                         ? e.reduce(Reduce::max, x)
                         : e.affine(e.reduce(Reduce::sum, x), 1 / real(pool.window.taps()));
  return conclude(builder, e, followed_by(loops.output, channels), result);
}

Plans lower(const Norm& norm, const PlanBuilder& blank) {
  PlanBuilder builder = blank;
  if (norm.op == NormOp::lrn) return local_response(norm, builder);
  const Dim across = by(norm.op == NormOp::batch ? kColumn : kChannel, norm.width);
  const std::vector dims{by(kX, norm.rows), across};
  Expression e =
      builder.expression(shape_of({{kX, norm.rows}, {across.terms[0].axis, norm.width}}));
  int x = e.load(dense(builder.operand(kInput), dims));
  if (norm.op == NormOp::softmax) {
    x = e.exp(e.subtract(x, e.reduce(Reduce::max, x)));
    return conclude(builder, e, dims, e.multiply(x, e.power(e.reduce(Reduce::sum, x), -1, 1)));
  }
  if (norm.op == NormOp::layer) {
    x = e.axpy(-1 / real(norm.width), e.reduce(Reduce::sum, x), x);
    const int variance = e.affine(e.dot(x, x), 1 / real(norm.width), Norm::kEpsilon);
    x = e.multiply(x, e.power(variance, -0.5, Norm::kEpsilon));
  }
  x = e.multiply(x, e.load(dense(builder.operand(operand::kScale), {across})));
  return conclude(builder, e, dims,
                  e.add(x, e.load(dense(builder.operand(operand::kShift), {across}))));
}

Plans lower(const Eltwise& eltwise, const PlanBuilder& blank) {
  PlanBuilder builder = blank;
  const bool unary = eltwise.op == EltwiseOp::none;
  const Count width = unary || eltwise.other == 1 ? eltwise.size : eltwise.other;
  const std::vector dims{by(kX, eltwise.size / width), by(kColumn, width)};
  Expression e = builder.expression(shape_of({{kX, dims[0].limit}, {kColumn, width}}));
  const int x = e.load(dense(builder.operand(kInput), dims));
  if (unary) return conclude(builder, e, dims, e.activation(eltwise.act, x));
  const int y =
      e.load(dense(builder.operand(operand::kOther), {eltwise.other == 1 ? Dim{} : dims[1]}));
  const Opcode code = eltwise.op == EltwiseOp::add ? Opcode::axpy : Opcode::multiply;
  return conclude(builder, e, dims, e.apply({.code = code, .act = eltwise.act}, x, y));
}

Plans lower(const AllReduce& /*all*/, const PlanBuilder& /*blank*/) {
  throw std::logic_error("links are modelled, not emulated");
}

Plans lower(const Embedding& embedding, const PlanBuilder& blank) {
  PlanBuilder builder = blank;
  const Dim lookups = by(kX, embedding.lookups);
  const Dim columns = by(kColumn, embedding.dim);
  Access rows =
      dense(builder.operand(operand::kWeights, Role::weights), {lookups, by(kTapX, embedding.bag)});
  for (Dim& dim : rows.dims) dim.indexed = true;
  rows.dims.push_back(dense(0, {columns}).dims[0]);
  rows.rows = builder.add({Role::temporary,
                           {Element::int32},
                           embedding.lookups * embedding.bag,
                           real(embedding.rows),
                           [&data = builder.problem](Count i) { return real(data.table_row(i)); }});
  Expression e = builder.expression(
      shape_of({{kX, embedding.lookups}, {kTapX, embedding.bag}, {kColumn, embedding.dim}}));
  const int x = e.load(std::move(rows));
  return conclude(builder, e, {lookups, columns},
                  embedding.bag == 1 ? x : e.reduce(Reduce::sum, x));
}

}  // namespace ridgebench::emulation
