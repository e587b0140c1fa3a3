// The memory-bound layers, which have no matrix product.
#include "backends/cuda/kernels/pointwise.hpp"

#include <numeric>

#include "backends/cuda/jobs/jobs.hpp"
#include "backends/cuda/kernels/rows.hpp"

namespace ridgebench::cuda {
namespace {

int chunk_count(const Job& job, const Rows& rows) { return to_int(job.bytes(rows) / kChunkBytes); }

template <class Args>
void add_flat_plan(Job& job, const char* name, const GpuKernel<Args>& kernel, const Args& args) {
  job.plans.push_back({name, [=](cudaStream_t stream, Count) {
                         launch_threads(kernel, args.count, args, stream);
                       }});
}

WindowArgs window_args(Job& job, Count batch, Count channels, const Window& window,
                       const std::array<Count, 3>& output_size) {
  require_small_coordinates(window);
  const Rows in{batch * window.cells(), channels};
  const Rows out{batch * volume(to_axes(output_size)), channels};
  (void)chunk_count(job, in);
  (void)chunk_count(job, {window.taps(), channels});
  WindowArgs args{.count = chunk_count(job, out),
                  .pitch = divider(job.chunks(channels)),
                  .pixels = to_raster(to_axes(output_size)),
                  .kernel = to_raster(to_axes(window, &WindowAxis::kernel)),
                  .taps = to_int(window.taps()),
                  .size = to_axes(window, &WindowAxis::size),
                  .stride = to_axes(window, &WindowAxis::stride),
                  .pad = to_axes(window, &WindowAxis::pad),
                  .dilation = to_axes(window, &WindowAxis::dilation),
                  .epilogue = {}};
  args.in = job.input(operand::kInput, in);
  args.out = job.output(out);
  // Few outputs with large windows, as in a global pool, would leave most of the GPU idle.
  const Count wanted = Count{job.gpu().sms} * job.gpu().threads_per_sm / 4;
  for (int team = 2; team <= kWarp && 2 * team <= args.taps; team *= 2) {
    if (Count{args.count} * team <= wanted) ++args.team_bits;
  }
  return args;
}

void add_window_plan(Job& job, const char* name, WindowArgs args, Weights weights) {
  const auto kernel = channel_window_kernel(job.element());
  job.plans.push_back({name, [=](cudaStream_t stream, Count copy) mutable {
                         args.weights = weights.copy(copy);
                         launch_threads(kernel, Count{args.count} << args.team_bits, args, stream);
                       }});
}

void plan_batch_norm(Job& job, const Rows& rows) {
  EltwiseArgs args{.count = chunk_count(job, rows),
                   .period = divider(job.chunks(rows.width)),
                   .addend_scale = job.quantum(operand::kShift),
                   .epilogue = job.epilogue(Activation::none)};
  args.in = job.input(operand::kInput, rows);
  args.factor = job.input(operand::kScale, {1, rows.width});
  args.addend = job.input(operand::kShift, {1, rows.width});
  args.out = job.output(rows);
  add_flat_plan(job, "eltwise", eltwise_kernel(job.element()), args);
}

void plan_lrn(Job& job, const Rows& rows, Count window) {
  LrnArgs args{.count = chunk_count(job, rows),
               .pitch = divider(job.chunks(rows.width)),
               .width = to_int(rows.width),
               .window = to_int(window),
               .in_scale = job.quantum(operand::kInput),
               .out_scale = 1 / job.output_quantum()};
  (void)to_int(rows.width + window);
  args.in = job.input(operand::kInput, rows);
  args.out = job.output(rows);
  add_flat_plan(job, "lrn", lrn_kernel(job.element()), args);
}

}  // namespace

void plan_depthwise(Job& job, const Conv& conv) {
  WindowArgs args = window_args(job, conv.batch, conv.in, conv.window, conv.output_size());
  args.op = WindowOp::weighted;
  args.epilogue = job.epilogue(conv.act);
  if (conv.bias) args.bias = job.reals(operand::kBias, {1, conv.out});
  add_window_plan(job, "depthwise", args,
                  job.weights(operand::kWeights, transposed(1, conv.out, conv.window.taps())));
}

void plan(Job& job, const Pool& pool) {
  WindowArgs args = window_args(job, pool.batch, pool.channels, pool.window, pool.output_size());
  args.op = pool.op == PoolOp::max ? WindowOp::max : WindowOp::sum;
  if (pool.op == PoolOp::avg) args.sum_scale = 1.0 / args.taps;
  args.epilogue = {job.quantum(operand::kInput), 1 / job.output_quantum()};
  add_window_plan(job, "window", args, {});
}

void plan(Job& job, const Norm& norm) {
  static_assert(Norm::kLrnPower == 0.75, "the kernel takes roots");
  const Rows rows{norm.rows, norm.width};
  if (norm.op == NormOp::batch) return plan_batch_norm(job, rows);
  if (norm.op == NormOp::lrn) return plan_lrn(job, rows, norm.window);

  NormArgs args{.width = to_int(norm.width),
                .pitch = job.chunks(norm.width),
                .epsilon = Norm::kEpsilon,
                .in_scale = job.quantum(operand::kInput),
                .out_scale = 1 / job.output_quantum()};
  const int blocks = to_int(norm.rows);
  args.in = job.input(operand::kInput, rows);
  args.out = job.output(rows);
  const bool layer = norm.op == NormOp::layer;
  if (layer) {
    args.gain = job.reals(operand::kScale, {1, norm.width});
    args.shift = job.reals(operand::kShift, {1, norm.width});
  }
  const auto kernel = fitted_to_row(
      layer ? layer_norm_kernel(job.element()) : softmax_kernel(job.element()), args.pitch);
  job.plans.push_back(
      {"rows", [=](cudaStream_t stream, Count) { launch(kernel, blocks, args, stream); }});
}

void plan(Job& job, const Eltwise& eltwise) {
  const Rows flat{1, eltwise.size};
  EltwiseArgs args{
      .count = chunk_count(job, flat), .period = {}, .epilogue = job.epilogue(eltwise.act)};
  args.in = job.input(operand::kInput, flat);
  args.out = job.output(flat);
  if (eltwise.op != EltwiseOp::mul) args.epilogue.scale = job.quantum(operand::kInput);
  if (eltwise.op != EltwiseOp::none) {
    // A broadcast operand is repeated until it fills whole chunks.
    Rows other = flat;
    if (eltwise.other != eltwise.size) {
      other = {.count = job.lanes() / std::gcd(eltwise.other, Count{job.lanes()}),
               .width = eltwise.other,
               .first = [](Count) { return Count{0}; },
               .pitch = eltwise.other};
    }
    (eltwise.op == EltwiseOp::add ? args.addend : args.factor) = job.input(operand::kOther, other);
    args.period = divider(chunk_count(job, other));
    args.addend_scale = job.quantum(operand::kOther);
  }
  add_flat_plan(job, "eltwise", eltwise_kernel(job.element()), args);
}

void plan(Job& job, const Embedding& embedding) {
  const Rows out{embedding.lookups, embedding.dim};
  EmbeddingArgs args{.count = chunk_count(job, out),
                     .pitch = divider(job.chunks(embedding.dim)),
                     .bag = to_int(embedding.bag),
                     .scale = job.quantum(operand::kWeights) / job.output_quantum()};
  std::vector<std::int64_t> rows(to_int(product({embedding.lookups, embedding.bag})));
  for (Count i = 0; i < std::ssize(rows); ++i) rows[i] = job.problem().table_row(i);
  args.rows = job.table(rows);
  args.out = job.output(out);
  const Weights table = job.weights(operand::kWeights, {embedding.rows, embedding.dim});
  const auto kernel = embedding_kernel(job.element());
  job.plans.push_back({"gather", [=](cudaStream_t stream, Count copy) mutable {
                         args.table = table.copy(copy);
                         launch_threads(kernel, args.count, args, stream);
                       }});
}

void enqueue_activation(const Job& job, void* data, Count bytes, Activation act,
                        cudaStream_t stream) {
  EltwiseArgs args{.in = data,
                   .out = data,
                   .count = to_int(ceil_div(bytes, kChunkBytes)),
                   .period = {},
                   .epilogue = job.epilogue(act)};
  args.epilogue.scale = job.output_quantum();
  launch_threads(eltwise_kernel(job.element()), args.count, args, stream);
}

}  // namespace ridgebench::cuda
