// Recurrent layers and attention.
#include <algorithm>
#include <cmath>

#include "backends/cuda/jobs/tiling.hpp"
#include "backends/cuda/kernels/recurrent.hpp"
#include "backends/cuda/kernels/rows.hpp"

namespace ridgebench::cuda {
namespace {

/// A row for each column of the step kernel's tiles, from an operand of
/// [directions][depth][gates][hidden].
Rows gate_columns(const Recurrent& rnn, Count tiles, Count depth) {
  const Count units = kStepColumns / rnn.gates();
  const Count columns = rnn.gates() * rnn.hidden;
  const auto first = [=](Count row) {
    const Count tile = row / kStepColumns;
    const Count gate = row % kStepColumns / units;
    const Count unit = tile % tiles * units + row % kStepColumns % units;
    if (gate >= rnn.gates() || unit >= rnn.hidden) return Rows::kZeros;
    return tile / tiles * depth * columns + gate * rnn.hidden + unit;
  };
  return {rnn.directions * tiles * kStepColumns, depth, first, columns};
}

/// All the steps of a layer whose input is already projected.
struct Recurrence {
  GpuKernel<StepArgs> kernel;
  StepArgs first;
  Weights weights;
  std::array<void*, 2> states;

  void enqueue(cudaStream_t stream, Count copy) const {
    StepArgs args = first;
    args.weights = weights.copy(copy);
    for (; args.step < args.steps; ++args.step) {
      args.next_state = states[args.step % 2];
      launch(kernel, ceil_div(args.batch, kStepRows) * args.directions * args.tiles, args, stream);
      args.state = args.next_state;
    }
  }
};

Recurrence make_steps(Job& job, const Recurrent& rnn) {
  const Count tiles = ceil_div(rnn.hidden, kStepColumns / rnn.gates());
  Rows bias = gate_columns(rnn, tiles, 1);
  bias.pitch = 1;
  // The initial state is never written, so that every launch gives the same output. The two
  // alternating states start as copies of it, since no step writes the part past `hidden`.
  const Rows state{rnn.directions * rnn.batch, rnn.state_width()};
  const StepArgs args{
      .gates = to_int(rnn.gates()),
      .batch = to_int(rnn.batch),
      .hidden = to_int(rnn.hidden),
      .directions = to_int(rnn.directions),
      .steps = to_int(rnn.steps),
      .tiles = to_int(bias.count) / kStepColumns / to_int(rnn.directions),
      .depth = job.chunks(rnn.state),
      .state_pitch = job.chunks(state.width),
      .out_pitch = to_int(job.padded(rnn.hidden)),
      .bias = job.reals(operand::kBias, bias),
      .state = job.input(operand::kFirstState, state),
      .cells = job.scratch(product({state.count, rnn.hidden, element_size(job.real_dtype())})),
      .out = job.output({rnn.steps * state.count, rnn.hidden}),
      .projected_scale = job.epilogue(Activation::none).scale,
      .product_scale = job.quantum(operand::kFirstState) * job.quantum(operand::kStateWeights),
      .state_quantum = job.quantum(operand::kFirstState),
  };
  return {step_kernel(job.element()),
          args,
          job.weights(operand::kStateWeights, gate_columns(rnn, tiles, rnn.state)),
          {job.input(operand::kFirstState, state), job.input(operand::kFirstState, state)}};
}

/// The index of an item's first key or value that any query sees. Only these go to the GPU.
Count first_read(const Attention& attention, Count item) {
  return (item * attention.kv + attention.seen(0).begin) * attention.dim;
}

/// Scores, softmax and the weighted sum as three kernels: for any dtype and `dim`, and with a split
/// of the keys where the queries are too few to fill the GPU.
void plan_unfused(Job& job, const Attention& attention, const AttentionArgs& given) {
  const Count items = attention.batch * attention.kv_heads;
  const Count kv = attention.keys_read();
  const Count rows = items * given.rows;
  const Count real_bytes = element_size(job.real_dtype());

  GemmArgs scores = dense_gemm(job, items, given.rows, kv, attention.dim);
  scores.a.data = given.q;
  scores.b.data = given.k;
  scores.partials = job.scratch(product({rows, job.padded(kv), real_bytes}));
  const ScoreArgs softmax{.scores = scores.partials,
                          .weights = job.scratch(job.bytes({rows, kv})),
                          .row_scales = job.scratch(rows * real_bytes),
                          .pitch = job.chunks(kv),
                          .mask = given.mask,
                          .scale = job.quantum(operand::kInput) * job.quantum(operand::kKeys) /
                                   std::sqrt(real(attention.dim))};
  const auto weigh = fitted_to_row(score_kernel(job.element()), softmax.pitch);

  GemmArgs sums = dense_gemm(job, items, given.rows, attention.dim, kv);
  sums.a.data = softmax.weights;
  const auto column = [=](Count row) {
    return first_read(attention, row / attention.dim) + row % attention.dim;
  };
  sums.b.data = job.input(operand::kValues, {items * attention.dim, kv, column, attention.dim});
  sums.out = given.out;
  sums.row_scales = softmax.row_scales;
  sums.epilogue = {job.quantum(operand::kValues), 1 / job.output_quantum()};

  const std::vector<Tiling> firsts = tilings(job, scores, false);
  if (firsts.empty()) return;
  const Tiling& first = firsts[firsts.size() / 2];
  for (const Tiling& second : tilings(job, sums, true)) {
    job.plans.push_back({first.name + '+' + second.name, [=](cudaStream_t stream, Count) {
                           first.enqueue(scores, stream);
                           launch(weigh, rows, softmax, stream);
                           second.enqueue(sums, stream);
                         }});
  }
}

}  // namespace

void plan(Job& job, const Recurrent& rnn) {
  require_gemm_dtype(job);
  if (!job.gpu().can_run(step_kernel(job.element()))) return;
  Recurrence steps = make_steps(job, rnn);
  if (rnn.input == 0) {
    job.plans.push_back({"steps", std::bind_front(&Recurrence::enqueue, steps), true});
    return;
  }

  // The input's part of every step's gates is one large product.
  const Rows columns = gate_columns(rnn, steps.first.tiles, rnn.input);
  GemmArgs args = dense_gemm(job, 1, rnn.steps * rnn.batch, columns.count, rnn.input);
  args.a.data = job.input(operand::kInput, {args.m, rnn.input});
  args.partials = job.scratch(product({args.m, args.n, element_size(job.real_dtype())}));
  steps.first.projected = args.partials;
  const Weights weights = job.weights(operand::kWeights, columns);
  for (const Tiling& tiling : tilings(job, args, false)) {
    const auto enqueue = [=](cudaStream_t stream, Count copy) {
      GemmArgs projection = args;
      projection.b.data = weights.copy(copy);
      tiling.enqueue(projection, stream);
      steps.enqueue(stream, copy);
    };
    job.plans.push_back({tiling.name + "+steps", enqueue, true});
  }
}

void plan(Job& job, const Attention& attention) {
  require_gemm_dtype(job);
  const Count items = attention.batch * attention.kv_heads;
  const Count rows = attention.heads / attention.kv_heads * attention.q;
  const Rows queries{items * rows, attention.dim};
  const Count kv = attention.keys_read();
  const Rows keys{items * kv, attention.dim, [=](Count row) {
                    return first_read(attention, row / kv) + row % kv * attention.dim;
                  }};
  const Count next = kv - attention.q + 1;  // The key after the first query's own.
  (void)to_int(attention.q + attention.kv);
  AttentionArgs args{
      .q = job.input(operand::kInput, queries),
      .k = job.input(operand::kKeys, keys),
      .out = job.output(queries),
      .rows = to_int(rows),
      .pitch = job.chunks(attention.dim),
      .mask = {to_int(attention.q), to_int(kv), to_int(attention.causal ? next : kv),
               to_int(attention.window > 0 ? std::max(next - attention.window, -attention.q)
                                           : -attention.q)},
      .scale = static_cast<float>(1 / std::sqrt(real(attention.dim)))};

  const auto fused = attention_kernel(job.element(), to_int(attention.dim));
  const Count blocks = items * ceil_div(rows, kAttentionRows);
  if (job.gpu().can_run(fused)) {
    args.v = job.input(operand::kValues, keys);
    job.plans.push_back(
        {"fused", [=](cudaStream_t stream, Count) { launch(fused, blocks, args, stream); }});
  }
  if (job.plans.empty() || blocks < job.gpu().sms) plan_unfused(job, attention, args);
}

}  // namespace ridgebench::cuda
