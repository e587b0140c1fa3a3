// Recurrent layers: products with vector work between them.
#include "backends/emulation/lowering/plan_builder.hpp"

namespace ridgebench::emulation {
namespace {

constexpr double kGateRange = 16;

/// One direction of a recurrent layer.
class Direction {
 public:
  struct Tensors {
    int x, w, r, bias, state, cell, from_input, from_state, output;
  };

  Direction(const Recurrent& rnn, const Tensors& tensors, Count direction)
      : rnn_(rnn), t_(tensors), direction_(direction), width_(rnn.gates() * rnn.hidden) {}

  /// x w + bias, for all steps at once.
  [[nodiscard]] Contraction input_product() const {
    const Dim tokens = by(kX, rnn_.steps * rnn_.batch);
    const Dim depth = by(kChannel, rnn_.input);
    const Dim columns = by(kColumn, width_);
    return {shape_of({{kX, tokens.limit}, {kChannel, rnn_.input}, {kColumn, width_}}),
            dense(t_.x, {tokens, depth}),
            dense(t_.w, {depth, columns}, direction_ * rnn_.input * width_),
            dense(t_.from_input, {tokens, columns}),
            {Opcode::axpy},
            dense(t_.bias, {columns}, direction_ * width_)};
  }

  [[nodiscard]] Contraction state_product() const {
    const Dim depth = by(kChannel, rnn_.state);
    const Dim columns = by(kColumn, width_);
    return {
        shape_of({{kX, rnn_.batch}, {kChannel, rnn_.state}, {kColumn, width_}}),
        part_of(t_.state, rnn_.state_width(), depth, direction_ * rnn_.batch * rnn_.state_width()),
        dense(t_.r, {depth, columns}, direction_ * rnn_.state * width_),
        dense(t_.from_state, {samples(), columns})};
  }

  [[nodiscard]] VectorJob gates(const PlanBuilder& builder, bool first) const {
    Expression e = builder.expression(shape_of({{kX, rnn_.batch}, {kColumn, rnn_.hidden}}));
    const Access state = part_of(t_.state, rnn_.state_width(), units(),
                                 direction_ * rnn_.batch * rnn_.state_width());
    const auto a = [&](Count gate) {
      if (rnn_.input == 0)
        return e.load(dense(t_.bias, {units()}, direction_ * width_ + gate * rnn_.hidden));
      return e.load(this_step(part_of(t_.from_input, width_, units(), gate * rnn_.hidden)));
    };
    const auto b = [&](Count gate) {
      return e.load(part_of(t_.from_state, width_, units(), gate * rnn_.hidden));
    };
    const auto gate = [&](Count number, Activation act) {
      const int from_input = a(number);
      return e.add(from_input, b(number), act);
    };
    int h = gate(0, rnn_.cell == Cell::rnn ? Activation::tanh : Activation::sigmoid);
    if (rnn_.cell == Cell::lstm) {
      const Access cell = dense(t_.cell, {samples(), units()});
      int c = e.multiply(h, gate(2, Activation::tanh));
      if (!first) {
        const int forget = gate(1, Activation::sigmoid);
        c = e.add(c, e.multiply(forget, e.load(cell)));
      }
      e.store(cell, c);
      const int shown = gate(3, Activation::sigmoid);
      h = e.multiply(shown, e.activation(Activation::tanh, c));
    } else if (rnn_.cell == Cell::gru) {
      const int reset = gate(1, Activation::sigmoid);
      const int recalled = e.multiply(reset, b(2));
      const int fresh = e.add(recalled, a(2), Activation::tanh);
      h = e.add(fresh, e.multiply(h, e.subtract(e.load(state), fresh)));
    }
    e.store(state, h);
    e.store(this_step(part_of(t_.output, rnn_.directions * rnn_.hidden, units(),
                              direction_ * rnn_.hidden)),
            h);
    return e.finish();
  }

 private:
  [[nodiscard]] Dim samples() const { return by(kX, rnn_.batch); }
  [[nodiscard]] Dim units() const { return by(kColumn, rnn_.hidden); }

  /// Some columns of a [batch][width] matrix.
  [[nodiscard]] Access part_of(int tensor, Count width, const Dim& columns, Count offset) const {
    Access access = dense(tensor, {samples(), columns}, offset);
    access.dims[0].stride = width;
    return access;
  }

  /// The same access, at the current time step of a sequence of such matrices.
  [[nodiscard]] Access this_step(Access access) const {
    const bool forward = direction_ == 0;
    access.dims.insert(access.dims.begin(), {.limit = rnn_.steps,
                                             .terms = {{{kStep, forward ? 1 : -1}}},
                                             .origin = forward ? 0 : rnn_.steps - 1,
                                             .stride = rnn_.batch * access.dims[0].stride});
    return access;
  }

  const Recurrent& rnn_;
  Tensors t_;
  Count direction_;
  Count width_;
};

}  // namespace

Plans lower(const Recurrent& rnn, const PlanBuilder& blank) {
  PlanBuilder builder = blank;
  const Count gates = product({rnn.batch, rnn.gates(), rnn.hidden});
  const Encoding gate_format = builder.numerics.between_jobs(kGateRange);
  const double cell_range = real(std::min<Count>(rnn.steps, 1024));  // It gains at most 1 a step.
  const Direction::Tensors tensors{
      builder.operand(operand::kInput),
      builder.operand(operand::kWeights, Role::weights),
      builder.operand(operand::kStateWeights, Role::weights),
      builder.operand(operand::kBias),
      builder.operand(operand::kFirstState, Role::temporary),
      builder.temporary(rnn.cell == Cell::lstm ? rnn.batch * rnn.hidden : 0,
                        builder.numerics.precise(cell_range), cell_range),
      builder.temporary(rnn.input > 0 ? product({rnn.steps, gates}) : 0, gate_format, kGateRange),
      builder.temporary(gates, gate_format, kGateRange),
      builder.output()};
  for (Count i = 0; i < rnn.directions; ++i) {
    const Direction direction(rnn, tensors, i);
    if (rnn.input > 0) builder.then(direction.input_product());
    builder.then(Phase{{direction.state_product(), direction.gates(builder, true)}});
    if (rnn.steps > 1) {
      builder.then(Phase{{direction.state_product(), direction.gates(builder, false)},
                         {kStep, 1, rnn.steps - 1},
                         true});
    }
  }
  return {builder.finish(tensors.output)};
}

}  // namespace ridgebench::emulation
