// Gemms and convolutions.
#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/emulation/lowering/plan_builder.hpp"

namespace ridgebench::emulation {
namespace {

/// With more phases, a deconvolution's output is nearly all bias, and its kernels would exhaust
/// memory.
constexpr Count kMostPhases = 1024;

/// Libraries have a path for images, such as space-to-depth or the Ascends' four-channel fractals.
constexpr Count kImageChannels = 4;

PlanBuilder named(const PlanBuilder& blank, const char* name) {
  return {blank.problem, blank.packing, blank.numerics, name};
}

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

/// A convolution is one job, and a deconvolution one for each phase of its strides.
Phase jobs_of(const Contraction& whole, const Conv& conv) {
  if (!conv.transposed) return {{whole}};
  const Window& window = conv.window;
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
  return {.jobs = {jobs.begin(), jobs.end()}, .one_launch = true};
}

/// A convolution in which `pack` groups share one GEMM, with block-diagonal weights. With
/// `mirrored`, the filters' taps are in reverse order.
JobPlan packed(const Conv& conv, PlanBuilder builder, Count pack, bool mirrored = false) {
  const Count in = conv.in / conv.groups;
  const Count out = conv.out / conv.groups;
  const Count taps = conv.window.taps();
  const int weights = builder.stored(
      Role::weights, product({conv.out, taps, in, pack}),
      builder.problem.operands()[operand::kWeights].range, [=, &data = builder.problem](Count i) {
        const Count row = i / (in * pack);  // Filter and tap.
        const bool own_group = i / in % pack == row / taps / out % pack;
        const Count from = mirrored ? row / taps * taps + taps - 1 - row % taps : row;
        return own_group ? data.value(operand::kWeights, from * in + i % in) : 0;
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
  builder.then(jobs_of(job, conv));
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

/// Whether the windows along an axis tile it.
bool is_tiled(const WindowAxis& axis) {
  return axis == WindowAxis{axis.size, axis.kernel, axis.kernel};
}

/// After `join_row_of_taps`: the whole filter is one row of the weights, and the depth has no gaps.
void gather_taps(Contraction& job, const Window& window) {
  const Count row = job.extent[kChannel];
  const Dim depth{volume(job.extent, kDepth),
                  {{{kTapZ, job.extent[kTapY] * row}, {kTapY, row}, {kChannel, 1}}}};
  job.b = dense(job.b.tensor, {job.b.dims.front(), depth});
  job.gathers_taps = true;

  // With patches and their rows as two dims, some of the rows are fetched without the others.
  if (const WindowAxis& axis = window.axes[1]; window.rank > 1 && is_tiled(axis)) {
    const auto rows = job.a.dims.end() - 2;
    const Dim patches{axis.output(), {{{kY, 1}}}, 0, 0, axis.kernel * rows->stride};
    rows->limit = axis.kernel;
    rows->terms = {{{kTapY, 1}}};
    job.a.dims.insert(rows, patches);
  }
}

/// A plan in which few channels share the array's depth with taps, if the layer allows one. A
/// deconvolution without strides is a convolution with mirrored filters.
std::optional<JobPlan> with_taps_in_depth(Conv conv, const PlanBuilder& blank) {
  const bool mirrored = std::exchange(conv.transposed, false);
  for (WindowAxis& axis : conv.window.axes) {
    if (!mirrored) break;
    if (axis.stride > 1) return std::nullopt;
    axis.pad = axis.span() - 1 - axis.pad;
    axis.pad_end = axis.span() - 1 - axis.pad_end + std::exchange(axis.output_pad, 0);
  }
  const WindowAxis& row = conv.window.axes[2];
  const Count array = blank.numerics.array_depth;
  const bool joins = blank.numerics.joins_taps && 2 * conv.in <= array && row.kernel > 1;
  const bool gathers = conv.in <= kImageChannels || (joins && 8 * conv.in <= array) ||
                       std::ranges::all_of(conv.window.axes, is_tiled);
  if (conv.window.taps() == 1 || row.dilation > 1 || !(joins || gathers)) return std::nullopt;

  JobPlan plan =
      packed(conv, named(blank, gathers ? "gathered-taps" : "joined-taps"), conv.groups, mirrored);
  auto& job = std::get<Contraction>(plan.phases[0].jobs[0]);
  join_row_of_taps(job, conv);
  if (gathers) gather_taps(job, conv.window);
  return plan;
}

/// Whether each input cell of a deconvolution makes a patch of the output of its own.
bool makes_patches(const Conv& conv) {
  return conv.transposed && conv.groups == 1 && conv.window.axes[0].kernel == 1 &&
         std::ranges::all_of(conv.window.axes, is_tiled);
}

/// Such a deconvolution is a GEMM for each row of a patch, whose cells lie side by side.
JobPlan patches(const Conv& conv, PlanBuilder builder) {
  const Problem& data = builder.problem;
  const Count width = conv.window.axes[2].size;
  const Dim lines = by(kY, conv.batch * conv.window.cells() / width);
  const Dim cells = by(kX, width);
  const Dim patch_rows = by(kGroup, conv.window.axes[1].kernel);
  const Dim depth = by(kChannel, conv.in);
  const Dim columns = by(kColumn, conv.window.axes[2].kernel * conv.out);
  const OperandValues& filters = data.operands()[operand::kWeights];
  const int weights = builder.stored(  // Repacked with the taps first.
      Role::weights, filters.elements, filters.range,
      [in = conv.in, out = conv.out, taps = conv.window.taps(), &data](Count i) {
        return data.value(operand::kWeights, (i / in % out * taps + i / in / out) * in + i % in);
      });
  std::optional<int> bias;
  if (conv.bias) {
    bias = builder.stored(
        Role::activations, columns.limit, data.operands()[operand::kBias].range,
        [out = conv.out, &data](Count i) { return data.value(operand::kBias, i % out); });
  }
  const int output = builder.output();
  Contraction job{shape_of({{kGroup, patch_rows.limit},
                            {kY, lines.limit},
                            {kX, width},
                            {kChannel, conv.in},
                            {kColumn, columns.limit}}),
                  dense(builder.operand(operand::kInput), {lines, cells, depth}),
                  dense(weights, {patch_rows, columns, depth}),
                  dense(output, {lines, patch_rows, cells, columns})};
  finish_with(job, conv.act, bias, columns);
  builder.then(std::move(job));
  return builder.finish(output);
}

/// One filter for each channel, with the channels across the vector unit's lanes.
JobPlan depthwise(const Conv& conv, PlanBuilder builder) {
  WindowLoops loops(conv.window, conv.batch, conv.output_size());
  loops.extent[kColumn] = conv.in;
  const Dim channels = by(kColumn, conv.in);
  const Count taps = conv.window.taps();
  loops.taps.insert(loops.taps.begin(), Dim{});  // Its one filter, where `jobs_of` expects filters.
  const int weights = builder.stored(            // Repacked with the channels last.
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
  builder.then(jobs_of(job, conv));
  return builder.finish(output);
}

/// With one right operand for the whole batch, the batch is just more rows.
Count rows_of(const Gemm& gemm) { return gemm.shared == Shared::b ? gemm.batch * gemm.m : gemm.m; }

Access weights_of(PlanBuilder& builder, const Dim& items, const Dim& depth, const Dim& columns) {
  if (std::holds_alternative<Conv>(builder.problem.layer()))  // Its filters are [n][k] already.
    return dense(builder.operand(operand::kWeights, Role::weights), {items, columns, depth});
  if (!builder.numerics.weights_by_output)
    return dense(builder.operand(operand::kWeights, Role::weights), {items, depth, columns});
  const OperandValues& weights = builder.problem.operands()[operand::kWeights];
  const auto transposed = [k = depth.limit, n = columns.limit, &data = builder.problem](Count i) {
    return data.value(operand::kWeights, (i / (k * n) * k + i % k) * n + i / k % n);
  };
  return dense(builder.stored(Role::weights, weights.elements, weights.range, transposed),
               {items, columns, depth});
}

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
      weights_of(builder, items, depth, columns), dense(output, {items, rows, columns})};
  if (swapped) {
    std::swap(job.a, job.b);
    std::swap(job.extent[kX], job.extent[kColumn]);
  }
  finish_with(job, gemm.act, bias_of(builder), columns);
  builder.then(std::move(job));
  return builder.finish(output);
}

/// For a result too small to share out: each core sums a part of the depth, and a second kernel
/// adds the parts.
JobPlan split_depth(const Gemm& gemm, PlanBuilder builder, Count cores) {
  const Count part = round_up(ceil_div(gemm.k, cores), builder.numerics.array_depth);
  const Count parts = ceil_div(gemm.k, part);
  const Dim rows = by(kX, gemm.m);
  const Dim depth{gemm.k, {{{kGroup, part}, {kChannel, 1}}}};
  const Dim columns = by(kColumn, gemm.n);
  const double range = builder.problem.output().range;
  const int sums =
      builder.temporary(parts * gemm.m * gemm.n, builder.numerics.precise(range), range);
  builder.then(Contraction{
      shape_of({{kGroup, parts}, {kX, gemm.m}, {kChannel, part}, {kColumn, gemm.n}}),
      dense(builder.operand(operand::kInput), {rows, depth}),
      weights_of(builder, Dim{}, depth, columns), dense(sums, {by(kGroup, parts), rows, columns})});

  const int output = builder.output();
  const auto bias = bias_of(builder);
  Expression e = builder.expression(shape_of({{kX, gemm.m}, {kTapX, parts}, {kColumn, gemm.n}}));
  const int total = e.reduce(Reduce::sum, e.load(dense(sums, {by(kTapX, parts), rows, columns})));
  e.store(dense(output, {rows, columns}),
          bias ? e.add(total, e.load(dense(*bias, {columns})), gemm.act)
               : e.activation(gemm.act, total));
  builder.then(e.finish());
  return builder.finish(output);
}

}  // namespace

Plans lower(const Gemm& gemm, const PlanBuilder& blank) {
  const auto& tile = blank.numerics.result_tile;
  const auto padded = [&](Count rows, Count columns) {
    return real(round_up(rows, (*tile)[0])) * real(round_up(columns, (*tile)[1]));
  };
  const bool swapped = tile && padded(gemm.n, rows_of(gemm)) < padded(rows_of(gemm), gemm.n);
  Plans plans{product_of(gemm, swapped ? named(blank, "swapped") : blank, swapped)};
  // Each core's part must be several times as deep as the result is wide.
  const Count cores = blank.numerics.matrix_cores;
  const Count widest = std::max({gemm.m, gemm.n, blank.numerics.array_depth});
  if (gemm.batch == 1 && cores > 1 && gemm.k / cores / 4 >= widest)
    plans.push_back(split_depth(gemm, named(blank, "split-k"), cores));
  return plans;
}

Plans lower(const Conv& conv, const PlanBuilder& blank) {
  if (conv.groups == 1 && conv.window.taps() == 1 &&
      std::ranges::all_of(conv.window.axes, is_tiled)) {
    const Count cells = conv.batch * conv.window.cells();
    return lower(Gemm{.m = cells, .n = conv.out, .k = conv.in, .bias = conv.bias, .act = conv.act},
                 blank);
  }
  if (makes_patches(conv)) return {patches(conv, named(blank, "patches"))};

  // So many groups fill the array along its wider side, and so many along the other.
  const Count array = blank.numerics.array_depth;
  const auto filling = [&](Count channels) {
    return std::clamp<Count>(array / (channels / conv.groups), 1, conv.groups);
  };
  const Count pack = filling(std::max(conv.in, conv.out));
  const Count fuller = filling(std::min(conv.in, conv.out));
  Plans plans{packed(conv, pack == 1 ? blank : named(blank, "packed-groups"), pack)};
  if (fuller > pack) plans.push_back(packed(conv, named(blank, "packed-groups"), fuller));

  if (fuller == conv.groups) {
    if (auto plan = with_taps_in_depth(conv, blank)) plans.push_back(*std::move(plan));
  }
  if (conv.in == conv.groups && conv.out == conv.groups && conv.groups > 1)
    plans.push_back(depthwise(conv, named(blank, "depthwise")));
  return plans;
}

}  // namespace ridgebench::emulation
