// Gemms and convolutions.
#include <algorithm>
#include <numeric>

#include "backends/emulation/lowering/plan_builder.hpp"

namespace ridgebench::emulation {
namespace {

/// With more phases, a deconvolution's output is nearly all bias, and its kernels would exhaust
/// memory.
constexpr Count kMostPhases = 1024;

void finish_with(Contraction& job, Activation act, std::optional<int> bias, const Dim& columns) {
  job.finish.act = act;
  if (!bias) return;
  job.finish.code = Opcode::axpy;
  job.extra = dense(*bias, {columns});
}

std::optional<int> bias_of(PlanBuilder& builder) {
  return builder.problem.elements(operand::kBias) > 0
             ? std::optional(builder.operand(operand::kBias))
             : std::nullopt;
}

/// The taps of a deconvolution that reach the outputs phase, phase + stride, ... are themselves a
/// dense convolution. This narrows one axis of `job` to it, and says whether it has any outputs.
bool narrow_to_phase(Contraction& job, std::size_t dim, int i, const WindowAxis& axis,
                     Count phase) {
  Dim& in = job.a.dims[dim];
  Dim& tap = job.b.dims[dim];
  Dim& out = job.out.dims[dim];
  if (phase >= out.limit) return false;
  job.out.offset += phase * out.stride;
  out.limit = job.extent[kZ + i] = ceil_div(out.limit - phase, axis.stride);
  out.stride *= axis.stride;

  const Count period = axis.stride / std::gcd(axis.stride, axis.dilation);
  Count first = 0;
  while (first < period && (phase + axis.pad - first * axis.dilation) % axis.stride != 0) ++first;
  const bool reached = first < std::min(period, axis.kernel);
  tap.limit = reached ? ceil_div(axis.kernel - first, period) : 0;  // Else one tap of zeros.
  job.extent[kTapZ + i] = std::max<Count>(tap.limit, 1);
  if (reached) job.b.offset += first * tap.stride;
  tap.stride *= period;
  in.terms = {{{kZ + i, 1}, {kTapZ + i, -period * axis.dilation / axis.stride}}};
  in.origin = reached ? (phase + axis.pad - first * axis.dilation) / axis.stride : 0;
  return true;
}

std::vector<Job> phases_of(const Contraction& whole, const Window& window) {
  std::vector<Contraction> jobs{whole};
  for (int i = 3 - window.rank; i < 3; ++i) {
    if (product({std::ssize(jobs), window.axes[i].stride}) > kMostPhases) {
      throw InputError(concat("a deconvolution's strides may multiply to at most ", kMostPhases));
    }
    std::vector<Contraction> split;
    for (const Contraction& job : jobs) {
      for (Count phase = 0; phase < window.axes[i].stride; ++phase) {
        Contraction part = job;
        if (narrow_to_phase(part, i + window.rank - 2, i, window.axes[i], phase))
          split.push_back(std::move(part));
      }
    }
    jobs = std::move(split);
  }
  return {jobs.begin(), jobs.end()};
}

/// A convolution in which `pack` groups share one GEMM, with block-diagonal weights.
JobPlan packed(const Conv& conv, PlanBuilder builder, Count pack) {
  const Count in = conv.in / conv.groups;
  const Count out = conv.out / conv.groups;
  const Count taps = conv.window.taps();
  const int weights = builder.stored(
      Role::weights, product({conv.out, taps, in, pack}),
      builder.problem.operands()[operand::kWeights].range, [=, &data = builder.problem](Count i) {
        const Count row = i / (in * pack);  // Filter and tap.
        const bool own_group = i / in % pack == row / taps / out % pack;
        return own_group ? data.value(operand::kWeights, row * in + i % in) : 0;
      });

  WindowLoops loops(conv.window, conv.batch, conv.output_size());
  loops.extent[kGroup] = ceil_div(conv.groups, pack);
  loops.extent[kChannel] = in * pack;
  loops.extent[kColumn] = out * pack;
  const Dim channels{conv.in, {{{kGroup, in * pack}, {kChannel, 1}}}};
  const Dim filters{conv.out, {{{kGroup, out * pack}, {kColumn, 1}}}};
  loops.taps.insert(loops.taps.begin(), filters);
  const int output = builder.output();
  Contraction job{loops.extent,
                  dense(builder.operand(operand::kInput), followed_by(loops.input, channels)),
                  dense(weights, followed_by(loops.taps, by(kChannel, in * pack))),
                  dense(output, followed_by(loops.output, filters))};
  finish_with(job, conv.act, bias_of(builder), filters);
  builder.then(conv.transposed ? Phase{phases_of(job, conv.window)} : Phase{{job}});
  return builder.finish(output);
}

/// With channels last, a row of taps and their channels are contiguous, in the input and in the
/// filter. This merges them into one reduction axis.
void join_row_of_taps(Contraction& job, const Conv& conv) {
  const WindowAxis& axis = conv.window.axes[2];
  const Count depth = axis.kernel * conv.in;
  job.extent[kTapX] = 1;
  job.extent[kChannel] = depth;
  job.a.dims.pop_back();
  job.a.dims.back() = {.limit = axis.size * conv.in,
                       .terms = {{{kX, axis.stride * conv.in}, {kChannel, 1}}},
                       .origin = -axis.pad * conv.in,
                       .stride = 1};
  job.b.dims.pop_back();
  job.b.dims.back() = {.limit = depth, .terms = {{{kChannel, 1}}}, .stride = 1};
}

/// One filter for each channel, with the channels across the vector unit's lanes.
JobPlan depthwise(const Conv& conv, PlanBuilder builder) {
  WindowLoops loops(conv.window, conv.batch, conv.output_size());
  loops.extent[kColumn] = conv.in;
  const Dim channels = by(kColumn, conv.in);
  const Count taps = conv.window.taps();
  const int weights = builder.stored(  // Repacked with the channels last.
      Role::weights, taps * conv.in, builder.problem.operands()[operand::kWeights].range,
      [taps, width = conv.in, &data = builder.problem](Count i) {
        return data.value(operand::kWeights, i % width * taps + i / width);
      });
  const int output = builder.output();
  Contraction job{loops.extent,
                  dense(builder.operand(operand::kInput), followed_by(loops.input, channels)),
                  dense(weights, followed_by(loops.taps, channels)),
                  dense(output, followed_by(loops.output, channels))};
  finish_with(job, conv.act, bias_of(builder), channels);
  builder.then(job);
  return builder.finish(output);
}

/// With one right operand for the whole batch, the batch is just more rows.
Count rows_of(const Gemm& gemm) { return gemm.shared == Shared::b ? gemm.batch * gemm.m : gemm.m; }

/// With `swapped`, the input is the stationary operand and the weights stream past it.
JobPlan product_of(const Gemm& gemm, PlanBuilder builder, bool swapped) {
  const Count groups = gemm.shared == Shared::b ? 1 : gemm.batch;
  const Dim items = by(kGroup, groups);
  const Dim rows = by(swapped ? kColumn : kX, rows_of(gemm));
  const Dim depth = by(kChannel, gemm.k);
  const Dim columns = by(swapped ? kX : kColumn, gemm.n);
  const int output = builder.output();
  Contraction job{
      shape_of({{kGroup, groups}, {kX, rows.limit}, {kChannel, gemm.k}, {kColumn, gemm.n}}),
      dense(builder.operand(operand::kInput),
            {gemm.shared == Shared::a ? Dim{} : items, rows, depth}),
      dense(builder.operand(operand::kWeights, Role::weights), {items, depth, columns}),
      dense(output, {items, rows, columns})};
  if (swapped) {
    std::swap(job.a, job.b);
    std::swap(job.extent[kX], job.extent[kColumn]);
  }
  finish_with(job, gemm.act, bias_of(builder), columns);
  builder.then(std::move(job));
  return builder.finish(output);
}

}  // namespace

Plans lower(const Gemm& gemm, const PlanBuilder& blank) {
  Plans plans{product_of(gemm, blank, false)};
  if (blank.numerics.holds_either_operand)
    plans.push_back(
        product_of(gemm, {blank.problem, blank.packing, blank.numerics, "swapped"}, true));
  return plans;
}

Plans lower(const Conv& conv, const PlanBuilder& blank) {
  const auto named = [&](const char* name) {
    return PlanBuilder(blank.problem, blank.packing, blank.numerics, name);
  };
  const Count widest = std::max(conv.in, conv.out) / conv.groups;
  const Count pack = std::clamp<Count>(blank.numerics.array_depth / widest, 1, conv.groups);
  Plans plans{packed(conv, pack == 1 ? blank : named("packed-groups"), pack)};
  const WindowAxis& row = conv.window.axes[2];
  if (blank.numerics.joins_taps && conv.groups == 1 && !conv.transposed && row.kernel > 1 &&
      row.dilation == 1 && 2 * conv.in <= blank.numerics.array_depth) {
    plans.push_back(packed(conv, named("joined-taps"), 1));
    join_row_of_taps(std::get<Contraction>(plans.back().phases[0].jobs[0]), conv);
  }
  if (widest == 1 && conv.groups > 1 && !conv.transposed)
    plans.push_back(depthwise(conv, named("depthwise")));
  return plans;
}

}  // namespace ridgebench::emulation
