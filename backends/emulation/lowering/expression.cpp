#include "backends/emulation/lowering/expression.hpp"

#include <algorithm>
#include <cmath>

namespace ridgebench::emulation {

int Expression::push(const Value& value) {
  job_.values.push_back(value);
  return static_cast<int>(job_.values.size()) - 1;
}

int Expression::input(Access access) {
  job_.inputs.push_back(std::move(access));
  return static_cast<int>(job_.inputs.size()) - 1;
}

int Expression::at(int input, const std::array<Count, 3>& shift) {
  const Access& access = job_.inputs[input];
  return push({.input = input,
               .shift = shift,
               .axes = access.axes(),
               .range = tensors_[access.tensor].range});
}

int Expression::apply(Function function, int a, int b) {
  const Value none{.range = 0};
  const Value& second = b < 0 ? none : job_.values[b];
  Value value{.function = function, .a = a, .b = b, .axes = job_.values[a].axes | second.axes};
  const double scaled = job_.values[a].range * std::fabs(function.scalar);
  value.range = function.code == Opcode::multiply
                    ? scaled * second.range
                    : scaled + second.range + std::fabs(function.offset);
  if (function.code == Opcode::exp || function.act == Activation::sigmoid ||
      function.act == Activation::tanh) {
    value.range = 1;
  }
  if (function.reduce == Reduce::sum) value.range *= real(volume(job_.extent, kDepth));
  if (function.reduce != Reduce::none) value.axes &= ~kDepth;
  return push(value);
}

int Expression::power(int a, double exponent, double least) {
  const int value = apply({Opcode::power, exponent}, a);
  job_.values[value].range = std::pow(least, exponent);
  return value;
}

void Expression::store(Access access, int value) {
  Value& copy = job_.values[apply({}, value)];
  copy.axes |= access.axes();
  copy.output = job_.outputs.size();
  job_.outputs.push_back(std::move(access));
}

// Removes the copy for a store whose value is the previous one, and has no other use.
VectorJob Expression::finish() {
  const auto& values = job_.values;
  std::vector<int> users(values.size());
  for (const Value& value : values) {
    for (const int operand : {value.a, value.b}) {
      if (operand >= 0) ++users[operand];
    }
  }
  std::vector<Value> kept;
  std::vector<int> places;
  for (Value value : values) {
    places.push_back(static_cast<int>(kept.size()));
    if (value.output && value.a + 2 == std::ssize(places) && users[value.a] == 1 &&
        !kept.back().input && kept.back().function.reduce == Reduce::none) {
      kept.back().output = value.output;
      kept.back().axes = value.axes;
      continue;
    }
    for (int* operand : {&value.a, &value.b}) {
      if (*operand >= 0) *operand = places[*operand];
    }
    kept.push_back(value);
  }
  job_.values = std::move(kept);
  return std::move(job_);
}

VectorJob as_vector_job(const Contraction& job, const std::vector<JobTensor>& tensors) {
  Expression e(job.extent, tensors);
  const int a = e.load(job.a);
  const int total = e.dot(a, e.load(job.b));
  e.store(job.out, e.apply(job.finish, total, job.extra ? e.load(*job.extra) : -1));
  return e.finish();
}

}  // namespace ridgebench::emulation
