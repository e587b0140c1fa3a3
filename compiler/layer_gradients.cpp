#include "compiler/layer_gradients.hpp"

#include <algorithm>

#include "models/counts.hpp"

namespace ridgebench {
namespace {

using Parts = std::vector<Gradient>;
using Makes = Gradient::Makes;
using Reads = Gradient::Reads;

Eltwise products(Count size) { return {.op = EltwiseOp::mul, .size = size, .other = size}; }

/// out = a x b. The saved `a` is the right operand of b's gradient, which is thus transposed: like
/// a weight, it comes from DRAM.
Parts backward(const Gemm& gemm, GradientsNeeded needs) {
  Gemm of_a{.m = gemm.m, .n = gemm.k, .k = gemm.n, .batch = gemm.batch};
  Gemm of_b{.m = gemm.n, .n = gemm.k, .k = gemm.m, .batch = gemm.batch};
  if (gemm.shared != Shared::none) {
    // A shared operand's gradient sums over the batch, and the other's shares it in turn.
    Gemm& summed = gemm.shared == Shared::a ? of_a : of_b;
    summed.k = product({summed.k, summed.batch});
    summed.batch = 1;
    (gemm.shared == Shared::a ? of_b : of_a).shared = Shared::b;
  }
  if (!needs.weights) {
    return {{"dgrad_a", of_a, Makes::inputs, Reads::inputs},
            {"dgrad_b", of_b, Makes::inputs, Reads::inputs}};
  }
  return {{"dgrad", of_a, Makes::inputs, Reads::weights},
          {"wgrad", of_b, Makes::weights, Reads::inputs}};
}

/// Whether each output cell lies over an input cell of its own.
bool keeps_size(const WindowAxis& axis) {
  return axis.stride == 1 && axis.pad + axis.pad_end == axis.span() - 1;
}

/// The adjoint: channels swapped, and a convolution turned into a deconvolution or back.
Conv data_gradient(const Conv& conv) {
  const auto outputs = conv.output_size();
  // With the kernel mirrored, this kind is its own adjoint, and convolutions run faster.
  const bool mirrored = !conv.transposed && std::ranges::all_of(conv.window.axes, [](auto& axis) {
    return keeps_size(axis) && axis.pad_end >= 0;
  });
  Conv adjoint{.batch = conv.batch,
               .in = conv.out,
               .out = conv.in,
               .window = conv.window,
               .groups = conv.groups,
               .transposed = !conv.transposed && !mirrored};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    WindowAxis& axis = adjoint.window.axes[i];
    axis.size = outputs[i];
    if (mirrored) {
      std::swap(axis.pad, axis.pad_end);
    } else if (conv.transposed) {
      axis.pad_end = std::max(axis.pad_end - axis.output_pad, 1 - axis.size);
      axis.output_pad = 0;
    } else {
      axis.pad_end = 0;
      const Count excess = axis.transposed_output() - conv.window.axes[i].size;
      axis.pad_end = std::max<Count>(excess, 0);
      axis.output_pad = std::max<Count>(-excess, 0);
    }
  }
  return adjoint;
}

/// One product for each group, summed over samples and positions. An operand holds a shifted copy
/// of its tensor for each tap that it takes. Where an axis keeps its size either may take that
/// axis's taps, so the narrower does.
Gemm weight_gradient(const Conv& conv) {
  Gemm gemm{.m = conv.out / conv.groups,
            .n = conv.in / conv.groups,
            .k = conv.batch,
            .batch = conv.groups};
  Count& windowed = conv.transposed ? gemm.m : gemm.n;
  const auto either = [&](const WindowAxis& axis) { return !conv.transposed && keeps_size(axis); };
  for (const WindowAxis& axis : conv.window.axes) {
    gemm.k = product({gemm.k, conv.transposed ? axis.size : axis.output()});
    if (!either(axis)) windowed = product({windowed, axis.kernel});
  }
  for (const WindowAxis& axis : conv.window.axes) {
    Count& narrower = gemm.m < gemm.n ? gemm.m : gemm.n;
    if (either(axis)) narrower = product({narrower, axis.kernel});
  }
  return gemm;
}

Parts backward(const Conv& conv, GradientsNeeded needs) {
  return {{"dgrad", data_gradient(conv), Makes::inputs, Reads::weights},
          {needs.weights ? "wgrad" : "dgrad_b", weight_gradient(conv),
           needs.weights ? Makes::weights : Makes::inputs, Reads::inputs}};
}

/// Only the state's gradient is serial. It has the steps, weights and MACs of the cell without its
/// input projection, which stands in for it; the other products take all steps at once.
Parts backward(const Recurrent& rnn, GradientsNeeded /*needs*/) {
  const Count rows = product({rnn.steps, rnn.batch});
  const Count gates = product({rnn.gates(), rnn.hidden});
  const Count both_ways = product({rnn.directions, gates});
  Recurrent through_time = rnn;
  through_time.input = 0;
  Parts parts{{"dstate", through_time, Makes::inner, Reads::output}};
  if (rnn.input > 0) {
    parts.push_back(
        {"dgrad", Gemm{.m = rows, .n = rnn.input, .k = both_ways}, Makes::inputs, Reads::weights});
    parts.push_back(
        {"wgrad", Gemm{.m = both_ways, .n = rnn.input, .k = rows}, Makes::weights, Reads::inputs});
  }
  parts.push_back({"wgrad_state",
                   Gemm{.m = gates, .n = rnn.state, .k = rows, .batch = rnn.directions},
                   Makes::weights, Reads::output});
  return parts;
}

/// From the saved probabilities. The heads that share a key head are rows of one product.
Parts backward(const Attention& attention, GradientsNeeded /*needs*/) {
  const Count batch = product({attention.batch, attention.kv_heads});
  const Count rows = product({attention.heads / attention.kv_heads, attention.q});
  const Count kv = attention.kv;
  const Count dim = attention.dim;
  const Gemm of_keys{.m = kv, .n = dim, .k = rows, .batch = batch};
  return {
      {"dprobabilities", Gemm{.m = rows, .n = kv, .k = dim, .batch = batch}, Makes::inner,
       Reads::inputs},
      {"dscores", products(product({batch, rows, kv})), Makes::inner, Reads::output},
      {"dquery", Gemm{.m = rows, .n = dim, .k = kv, .batch = batch}, Makes::inputs, Reads::inputs},
      {"dkey", of_keys, Makes::inputs, Reads::inputs},
      {"dvalue", of_keys, Makes::inputs, Reads::output, true}};
}

/// The input's gradient passes the same three matrices of each expert, transposed, so the layer
/// stands in for it. An expert's three weight gradients are one product over its rows.
Parts backward(const Moe& moe, GradientsNeeded /*needs*/) {
  Parts parts{{"dgrad", moe, Makes::inputs, Reads::weights}};
  for (const Moe::Group& group : moe.groups()) {
    const Gemm of_weights{
        .m = 3 * moe.intermediate, .n = moe.hidden, .k = group.rows, .batch = group.experts};
    parts.push_back({group.first == 0 ? "wgrad" : concat("wgrad", parts.size()), of_weights,
                     Makes::weights, Reads::inputs});
  }
  return parts;
}

/// Each input cell takes its window's gradient, times its share in that window.
Parts backward(const Pool& pool, GradientsNeeded /*needs*/) {
  const Counts counts = counts_of(pool);
  Eltwise spread = products(counts.inputs);
  if (counts.inputs % counts.outputs == 0) spread.other = counts.outputs;
  return {{"dgrad", spread, Makes::inputs, Reads::inputs}};
}

/// The gradient times the saved values, then sums and a scaling along rows, as going forward.
Parts backward(const Norm& norm, GradientsNeeded /*needs*/) {
  return {{"dproducts", products(counts_of(norm).outputs), Makes::inner, Reads::output},
          {"dgrad", norm, Makes::inputs}};
}

/// Only here has an activation's gradient a part: one that is folded into a product stays so.
Parts backward(const Eltwise& eltwise, GradientsNeeded needs) {
  Parts parts;
  if (eltwise.act != Activation::none) {
    parts.push_back({"dact", products(eltwise.size), Makes::inner, Reads::output});
  }
  if (eltwise.op != EltwiseOp::mul) return parts;
  parts.push_back({"dgrad", Eltwise{EltwiseOp::mul, eltwise.size, eltwise.other}, Makes::inputs,
                   Reads::inputs});
  if (needs.inputs > 1) {
    parts.push_back({"dgrad_b", products(eltwise.size), Makes::inputs, Reads::inputs});
  }
  return parts;
}

/// The scatter touches the rows that the gather did.
Parts backward(const Embedding& embedding, GradientsNeeded /*needs*/) {
  return {{"wgrad", embedding, Makes::weights}};
}

/// Every chip's part went into every chip's sum, so the gradients are summed too.
Parts backward(const AllReduce& all, GradientsNeeded /*needs*/) {
  return {{"dgrad", all, Makes::inputs}};
}

Parts backward(const Stencil& /*stencil*/, GradientsNeeded /*needs*/) { return {}; }
Parts backward(const Elastic& /*elastic*/, GradientsNeeded /*needs*/) { return {}; }

}  // namespace

std::vector<Gradient> gradients_of(const Layer& layer, GradientsNeeded needs) {
  Parts parts = std::visit([&](const auto& kind) { return backward(kind, needs); }, layer);
  if (needs.inputs == 0) {
    std::erase_if(parts, [](const Gradient& part) { return part.makes == Makes::inputs; });
  }
  for (const Gradient& part : parts) validate(part.layer);
  return parts;
}

}  // namespace ridgebench
