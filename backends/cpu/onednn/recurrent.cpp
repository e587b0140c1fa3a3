#include <algorithm>
#include <cmath>

#include "backends/cpu/onednn/pipeline.hpp"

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
  p.add(descriptor,
        {{DNNL_ARG_SRC_LAYER, {p.load(kInput, x, x)}},
         {DNNL_ARG_SRC_ITER, {p.load(kFirstState, h, h)}},
         {DNNL_ARG_SRC_ITER_C, {p.allocate(h)}},
         {DNNL_ARG_WEIGHTS_LAYER, p.load_weights(kWeights, p.plain(w), descriptor.weights_desc(0))},
         {DNNL_ARG_WEIGHTS_ITER,
          p.load_weights(kStateWeights, p.plain(r), descriptor.weights_desc(1))},
         {DNNL_ARG_BIAS, {bias}},
         {DNNL_ARG_DST_LAYER, {p.output(y, y)}}});
}

float* floats_of(const dnnl::memory& memory) {
  return static_cast<float*>(memory.get_data_handle());
}

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

/// The gates of the stepped form, on arrays whose first axis is the direction.
struct Gates {
  Recurrent rnn;
  const float* from_input;  ///< [steps][batch][gates][hidden], with the bias.
  const float* from_state;  ///< [batch][gates][hidden]
  float* h;
  float* c;
  float* y;

  void apply(Count step) const {
    const Count hidden = rnn.hidden;
    const Count columns = rnn.gates() * hidden;
#pragma omp parallel for collapse(2)
    for (Count row = 0; row < rnn.directions * rnn.batch; ++row) {
      for (Count j = 0; j < hidden; ++j) {
        const Count direction = row / rnn.batch;
        const Count token =
            (direction == 0 ? step : rnn.steps - 1 - step) * rnn.batch + row % rnn.batch;
        const float* a = from_input + (direction * rnn.steps * rnn.batch + token) * columns + j;
        const float* b = from_state + row * columns + j;
        const auto gate = [&](Count g) { return a[g * hidden] + b[g * hidden]; };
        float& state = h[row * rnn.state_width() + j];
        if (rnn.cell == Cell::lstm) {
          float& cell = c[row * hidden + j];
          cell = (step == 0 ? 0 : sigmoid(gate(1)) * cell) + sigmoid(gate(0)) * std::tanh(gate(2));
          state = sigmoid(gate(3)) * std::tanh(cell);
        } else if (rnn.cell == Cell::gru) {
          const float keep = sigmoid(gate(0));
          state = keep * state +
                  (1 - keep) * std::tanh(a[2 * hidden] + sigmoid(gate(1)) * b[2 * hidden]);
        } else {
          state = std::tanh(gate(0));
        }
        y[(token * rnn.directions + direction) * hidden + j] = state;
      }
    }
  }
};

/// The primitives need a state as wide as the output. Any other runs as a product for all inputs,
/// and a product and our own gates, in f32, for each step.
void build_stepped(const Recurrent& rnn, Pipeline& p) {
  const Count columns = rnn.gates() * rnn.hidden;
  const Count input = std::max<Count>(rnn.input, 1);
  const Count width = rnn.state_width();
  const Desc x = p.plain({1, rnn.steps * rnn.batch, input});
  const Desc w = p.plain({rnn.directions, input, columns});
  const Desc bias = p.plain({rnn.directions, 1, columns});
  const dnnl::memory from_input =
      p.allocate(p.plain({rnn.directions, rnn.steps * rnn.batch, columns}));
  p.add(dnnl::matmul::primitive_desc(p.engine(), x, w, bias, from_input.get_desc()),
        {{DNNL_ARG_SRC, {p.load(kInput, x, x)}},
         {DNNL_ARG_WEIGHTS, p.load_weights(kWeights, w, w)},
         {DNNL_ARG_BIAS, {p.load(operand::kBias, bias, bias)}},
         {DNNL_ARG_DST, {from_input}}});

  const Desc state = p.plain({rnn.directions, rnn.batch, width});
  const Desc read_part =
      p.strided({rnn.directions, rnn.batch, rnn.state}, {rnn.batch * width, width, 1});
  const Desc r = p.plain({rnn.directions, rnn.state, columns});
  const Desc y = p.plain({rnn.steps, rnn.batch, rnn.directions * rnn.hidden});
  const dnnl::memory from_state = p.allocate(p.plain({rnn.directions, rnn.batch, columns}));
  const Gates gates{rnn,
                    floats_of(from_input),
                    floats_of(from_state),
                    floats_of(p.allocate(state)),
                    floats_of(p.allocate(state)),
                    floats_of(p.output(y, y))};
  const auto product =
      p.bind(dnnl::matmul::primitive_desc(p.engine(), read_part, r, from_state.get_desc()),
             {{DNNL_ARG_SRC, {dnnl::memory(read_part, p.engine(), gates.h)}},
              {DNNL_ARG_WEIGHTS, p.load_weights(kStateWeights, r, r)},
              {DNNL_ARG_DST, {from_state}}});
  p.add([&p, gates, product, first = floats_of(p.load(kFirstState, state, state))](Count copy) {
    std::copy_n(first, p.problem().elements(kFirstState), gates.h);
    for (Count step = 0; step < gates.rnn.steps; ++step) {
      product(copy);
      p.stream().wait();
      gates.apply(step);
    }
  });
}

}  // namespace

void build(const Recurrent& rnn, Pipeline& p) {
  (rnn.state == rnn.hidden ? build_primitive : build_stepped)(rnn, p);
}

}  // namespace ridgebench::cpu
