#pragma once
#include "backends/emulation/lowering/plan.hpp"

namespace ridgebench::emulation {

/// Builds a VectorJob from arithmetic. Each call adds one instruction per tile, and returns the
/// index of its value. It tracks ranges, for devices that must choose a fixed-point format.
class Expression {
 public:
  Expression(const Shape& extent, const std::vector<JobTensor>& tensors)
      : job_{extent}, tensors_(tensors) {}

  /// Fetches a tile of the tensor once; `at` reads it.
  int input(Access access);
  int at(int input, const std::array<Count, 3>& shift = {});
  int load(Access access) { return at(input(std::move(access))); }

  int apply(Function function, int a, int b = -1);
  int add(int a, int b, Activation act = Activation::none) {
    return apply({.code = Opcode::axpy, .act = act}, a, b);
  }
  int subtract(int a, int b) { return axpy(-1, b, a); }
  int multiply(int a, int b) { return apply({Opcode::multiply}, a, b); }
  int axpy(double scalar, int a, int b) { return apply({Opcode::axpy, scalar}, a, b); }
  int affine(int a, double scalar, double offset = 0) {
    return apply({Opcode::affine, scalar, offset}, a);
  }
  int activation(Activation act, int a) { return apply({.act = act}, a); }
  /// For arguments of at most 0.
  int exp(int a) { return apply({Opcode::exp}, a); }
  /// For a negative exponent, and arguments of at least `least`.
  int power(int a, double exponent, double least);
  int reduce(Reduce how, int a) { return apply({.reduce = how}, a); }
  int dot(int a, int b) { return apply({.code = Opcode::multiply, .reduce = Reduce::sum}, a, b); }

  void store(Access access, int value);
  [[nodiscard]] VectorJob finish();

 private:
  int push(const Value& value);

  VectorJob job_;
  const std::vector<JobTensor>& tensors_;
};

}  // namespace ridgebench::emulation
