#include "backends/emulation/lowering/draft.hpp"

#include <cmath>

namespace ridgebench::emulation {
namespace {

double quantum_for(double range, int bits) {
  return std::exp2(std::ceil(std::log2(std::max(range, 0x1p-30))) - bits);
}

}  // namespace

AxisSet Access::axes() const {
  AxisSet axes = 0;
  for (const Dim& dim : dims) {
    for (const auto& [axis, factor] : dim.terms) axes |= factor != 0 ? only(axis) : 0;
  }
  return axes;
}

Access dense(int tensor, std::vector<Dim> dims, Count offset) {
  Count stride = 1;
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) {
    dim->stride = stride;
    stride = product({stride, dim->limit});
  }
  return {tensor, std::move(dims), offset};
}

std::vector<Dim> followed_by(std::vector<Dim> dims, const Dim& last) {
  dims.push_back(last);
  return dims;
}

Format Numerics::between_jobs(double range) const {
  if (fixed_point) return {Element::int16, quantum_for(range, 15)};
  return {storage.integer() ? Element::f16 : storage.element};
}

Format Numerics::precise(double range) const {
  return fixed_point ? Format{Element::int32, quantum_for(range, 30)} : Format{Element::f32};
}

int Draft::add(Tensor tensor) {
  plan_.tensors.push_back(std::move(tensor));
  return static_cast<int>(plan_.tensors.size()) - 1;
}

int Draft::stored(Role role, Count elements, double range, std::function<double(Count)> initial) {
  const Format format{numerics.storage.element, problem.quantum({.range = range})};
  return add({role, format, elements, range, std::move(initial)});
}

int Draft::operand(int number, Role role) {
  const Operand& tensor = problem.operands()[number];
  return stored(role, tensor.elements, tensor.range,
                [&data = problem, number](Count i) { return data.value(number, i); });
}

int Draft::output() {
  return stored(Role::activations, problem.output().elements, problem.output().range);
}

Plan Draft::finish(int output) {
  plan_.output = output;
  return std::move(plan_);
}

WindowLoops::WindowLoops(const Window& window, Count batch, const std::array<Count, 3>& output_size)
    : extent(shape_of({{kImage, batch}})), input{by(kImage, batch)}, output(input) {
  for (int i = 3 - window.rank; i < 3; ++i) {
    const WindowAxis& axis = window.axes[i];
    extent[kZ + i] = output_size[i];
    extent[kTapZ + i] = axis.kernel;
    input.push_back({axis.size, {{{kZ + i, axis.stride}, {kTapZ + i, axis.dilation}}}, -axis.pad});
    output.push_back(by(kZ + i, output_size[i]));
    taps.push_back(by(kTapZ + i, axis.kernel));
  }
}

std::vector<Plan> lower(const Problem& problem, const Numerics& numerics) {
  return std::visit([&](const auto& kind) { return lower(kind, Draft(problem, numerics)); },
                    problem.layer());
}

}  // namespace ridgebench::emulation
