// Attention is one fused job. With few queries its keys may be split among the cores, and a second
// job then merges their parts.
#include "backends/emulation/lowering/plan_builder.hpp"

namespace ridgebench::emulation {
namespace {

/// Fewer rows or keys than this are not worth a core of their own.
constexpr Count kLeastForACore = 128;

/// Each part is weighted by how far its largest score is below the largest of all.
VectorJob merge_parts(const AttentionJob& job, int output, const PlanBuilder& builder) {
  const Attention& layer = job.layer;
  const Dim rows = by(kX, layer.batch * layer.heads * layer.q);
  const Dim parts = by(kChannel, job.splits);
  const Dim columns = by(kColumn, layer.dim);
  const auto from_column = [&](Count first, std::vector<Dim> dims) {
    Access access = dense(job.out, std::move(dims), first);
    access.dims[0].stride = job.splits * job.out_width();
    access.dims[1].stride = job.out_width();
    return access;
  };
  Expression e = builder.expression(
      shape_of({{kX, rows.limit}, {kChannel, parts.limit}, {kColumn, columns.limit}}));
  const int largest = e.load(from_column(layer.dim, {rows, parts}));
  const int weight = e.exp(e.subtract(largest, e.reduce(Reduce::max, largest)));
  const int total = e.dot(weight, e.load(from_column(layer.dim + 1, {rows, parts})));
  const int sums = e.dot(weight, e.load(from_column(0, {rows, parts, columns})));
  e.store(dense(output, {rows, columns}), e.multiply(sums, e.power(total, -1, 1)));
  return e.finish();
}

JobPlan fused_plan(const Attention& layer, PlanBuilder builder, Count splits) {
  const int output = builder.output();
  AttentionJob job{.layer = layer,
                   .queries = builder.operand(operand::kInput),
                   .keys = builder.held(operand::kKeys),
                   .values = builder.held(operand::kValues),
                   .weights = builder.stored(Role::temporary, 0, 1),
                   .out = output,
                   .splits = splits};
  if (splits > 1) {
    const double range = real(layer.kv);
    job.out =
        builder.temporary(product({layer.batch, layer.heads, layer.q, splits, job.out_width()}),
                          builder.numerics.precise(range), range);
  }
  builder.then(job);
  if (splits > 1) builder.then(merge_parts(job, output, builder));
  return builder.finish(output);
}

}  // namespace

Plans lower(const Attention& attention, const PlanBuilder& blank) {
  const Count rows = attention.heads / attention.kv_heads * attention.q;
  const Count tasks = attention.batch * attention.kv_heads * ceil_div(rows, kLeastForACore);
  const Count splits =
      std::min(blank.numerics.matrix_cores / tasks, attention.keys_read() / kLeastForACore);
  const auto named = [&](std::string name) {
    return PlanBuilder(blank.problem, blank.packing, blank.numerics, std::move(name));
  };
  Plans plans{fused_plan(attention, named("flash"), 1)};
  if (splits > 1) plans.push_back(fused_plan(attention, named("flash-split"), splits));
  return plans;
}

}  // namespace ridgebench::emulation
