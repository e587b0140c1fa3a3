#include "models/layer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ridgebench {

double activate(Activation act, double x) {
  switch (act) {
    case Activation::none:
      break;
    case Activation::relu:
      return std::max(x, 0.0);
    case Activation::relu6:
      return std::clamp(x, 0.0, 6.0);
    case Activation::sigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::tanh:
      return std::tanh(x);
    case Activation::gelu:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Activation::silu:
      return x / (1 + std::exp(-x));
  }
  return x;
}

std::array<Count, 3> Conv::output_size() const {
  const auto along = [&](const WindowAxis& axis) {
    return transposed ? axis.transposed_output() : axis.output();
  };
  return {along(window.axes[0]), along(window.axes[1]), along(window.axes[2])};
}

std::array<Count, 3> Pool::output_size() const {
  return {window.axes[0].output(), window.axes[1].output(), window.axes[2].output()};
}

std::string_view kind_of(const Layer& layer) {
  using Word = std::string_view;
  return std::visit(
      Overloaded{
          [](const Gemm&) -> Word { return "gemm"; },
          [](const Conv& conv) -> Word { return conv.transposed ? "deconv" : "conv"; },
          [](const Recurrent& rnn) -> Word { return name_of(rnn.cell); },
          [](const Attention&) -> Word { return "attention"; },
          [](const Pool&) -> Word { return "pool"; },
          [](const Norm&) -> Word { return "norm"; },
          [](const Eltwise&) -> Word { return "eltwise"; },
          [](const Embedding&) -> Word { return "embedding"; },
          [](const Stencil&) -> Word { return "stencil"; },
          [](const Elastic&) -> Word { return "elastic"; },
          [](const Moe&) -> Word { return "moe"; },
          [](const AllReduce&) -> Word { return "allreduce"; },
      },
      layer);
}

bool is_grid(const Layer& layer) {
  return std::visit([](const auto& kind) { return requires { kind.grid; }; }, layer);
}

Count serial_steps(const Layer& layer) {
  return std::visit(
      [](const auto& kind) -> Count {
        if constexpr (requires { kind.steps; }) return kind.steps;
        return 1;
      },
      layer);
}

}  // namespace ridgebench
