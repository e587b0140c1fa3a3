#include <algorithm>
#include <utility>

#include "backends/cpu/onednn/gates.hpp"
#include "backends/cpu/onednn/products.hpp"

namespace ridgebench::cpu {
namespace {

using operand::kFirstState;
using operand::kInput;
using operand::kStateWeights;
using operand::kWeights;

/// The whole layer as one of oneDNN's recurrent primitives.
void build_primitive(const Recurrent& rnn, Pipeline& p) {
  const Count input = std::max<Count>(rnn.input, 1);  // With no input, one feature of zeros.
  const Desc x = p.plain({rnn.steps, rnn.batch, input});
  const Desc h = p.plain({1, rnn.directions, rnn.batch, rnn.hidden});
  const Desc y = p.plain({rnn.steps, rnn.batch, rnn.directions * rnn.hidden});
  const Dims w{1, rnn.directions, input, rnn.gates(), rnn.hidden};
  const Dims r{1, rnn.directions, rnn.hidden, rnn.gates(), rnn.hidden};

  // This GRU takes a fourth bias, for the recurrent part of its last gate; the layer has none.
  const Count columns = rnn.gates() * rnn.hidden;
  const Count slots = rnn.cell == Cell::gru ? columns + rnn.hidden : columns;
  const dnnl::memory bias =
      p.floats({1, rnn.directions, slots / rnn.hidden, rnn.hidden}, [&](Count i) {
        return i % slots < columns
                   ? p.problem().value(operand::kBias, i / slots * columns + i % slots)
                   : 0;
      });
  const Desc b = bias.get_desc();
  const auto direction = rnn.directions == 2 ? dnnl::rnn_direction::bidirectional_concat
                                             : dnnl::rnn_direction::unidirectional_left2right;
  const auto descriptor = [&]() -> dnnl::primitive_desc {
    switch (rnn.cell) {
      case Cell::lstm:
        return dnnl::lstm_forward::primitive_desc(p.engine(), kInference, direction, x, h, h,
                                                  p.any(w), p.any(r), b, y, {}, {});
      case Cell::gru:
        return dnnl::lbr_gru_forward::primitive_desc(p.engine(), kInference, direction, x, h,
                                                     p.any(w), p.any(r), b, y, {});
      case Cell::rnn:
        break;
    }
    return dnnl::vanilla_rnn_forward::primitive_desc(p.engine(), kInference,
                                                     dnnl::algorithm::eltwise_tanh, direction, x, h,
                                                     p.any(w), p.any(r), b, y, {});
  }();
  p.add(
      descriptor,
      {{DNNL_ARG_SRC_LAYER, {p.input(kInput, x)}},
       {DNNL_ARG_SRC_ITER, {p.input(kFirstState, h)}},
       {DNNL_ARG_SRC_ITER_C, {p.allocate(h)}},
       {DNNL_ARG_WEIGHTS_LAYER, p.weights({kWeights}, p.plain(w), descriptor.weights_desc(0))},
       {DNNL_ARG_WEIGHTS_ITER, p.weights({kStateWeights}, p.plain(r), descriptor.weights_desc(1))},
       {DNNL_ARG_BIAS, {bias}},
       {DNNL_ARG_DST_LAYER, {p.output(y)}}});
}

float* floats_of(const dnnl::memory& memory) {
  return static_cast<float*>(memory.get_data_handle());
}

/// One direction: a single GEMM for all the inputs, then for each step a GEMM and our own gates.
/// The sums, the cell and the state stay in f32.
void add_direction(const Recurrent& rnn, Count direction, const dnnl::memory& x,
                   const dnnl::memory& h, const dnnl::memory& y, Pipeline& p) {
  const Count columns = rnn.gates() * rnn.hidden;
  const Count input = std::max<Count>(rnn.input, 1);
  const Count width = rnn.state_width();
  const auto wide = [&](Count rows, Count length) {
    return p.allocate(row_major({rows, length}, Type::f32));
  };
  const dnnl::memory from_input = wide(rnn.steps * rnn.batch, columns);
  p.add(bind_gemm({.m = rnn.steps * rnn.batch, .n = columns, .k = input, .bias = true},
                  {.input = x,
                   .input_quantum = p.quantum(kInput),
                   .weights = {kWeights, direction * input * columns},
                   .bias = {operand::kBias, direction * columns},
                   .output = from_input},
                  p));

  const dnnl::memory from_state = wide(rnn.batch, columns);
  const Gates gates{.rnn = rnn,
                    .direction = direction,
                    .from_input = floats_of(from_input),
                    .from_state = floats_of(from_state),
                    .h = floats_of(h) + direction * rnn.batch * width,
                    .c = floats_of(wide(rnn.batch, rnn.hidden)),
                    .y = floats_of(y)};
  // The GEMM reads the state in place, unless it needs another type or only a part of it.
  dnnl::memory state({{rnn.batch, rnn.state}, Type::f32, Dims{width, 1}}, p.engine(), gates.h);
  Pipeline::Stage gather;
  if (p.type() != Type::f32 || rnn.state != width) {
    const dnnl::memory whole = std::exchange(state, p.allocate(p.plain({rnn.batch, rnn.state})));
    gather = p.converter(whole, state, 1 / p.quantum(kFirstState));
  }
  const auto product = bind_gemm({.m = rnn.batch, .n = columns, .k = rnn.state},
                                 {.input = state,
                                  .input_quantum = p.quantum(kFirstState),
                                  .weights = {kStateWeights, direction * rnn.state * columns},
                                  .output = from_state},
                                 p);
  p.add([gates, gather, product](Count copy) {
    for (Count step = 0; step < gates.rnn.steps; ++step) {
      if (gather) gather(copy);
      product(copy);
      gates.apply(step);
    }
  });
}

void build_stepped(const Recurrent& rnn, Pipeline& p) {
  const Desc states = p.plain({rnn.directions * rnn.batch * rnn.state_width()});
  const dnnl::memory x =
      p.input(kInput, p.plain({rnn.steps * rnn.batch * std::max<Count>(rnn.input, 1)}));
  const dnnl::memory h = p.allocate(retyped(states, Type::f32));
  const dnnl::memory y = p.output(row_major({p.problem().output().elements}, Type::f32));
  p.add(p.converter(p.input(kFirstState, states), h, p.quantum(kFirstState)));
  for (Count direction = 0; direction < rnn.directions; ++direction) {
    add_direction(rnn, direction, x, h, y, p);
  }
  p.name_kernel("own-gates");
}

}  // namespace

void build(const Recurrent& rnn, Pipeline& p) {
  (p.plan().form == OnednnPlan::Form::own ? build_primitive : build_stepped)(rnn, p);
}

}  // namespace ridgebench::cpu
