// References whose outputs can each be computed alone.
#include <algorithm>
#include <cmath>
#include <limits>

#include "models/reference/collector.hpp"

namespace ridgebench::reference_detail {
namespace {

using operand::kBias;
using operand::kInput;
using operand::kResidual;
using operand::kWeights;

template <class Compute>
void each_output(Collector& out, Count depth, Compute compute) {
  for (const Count index : out.choose(out.problem().output().elements, real(depth), 128)) {
    out.add(index, compute(index));
  }
}

Estimate activated(Estimate estimate, Activation act) {
  estimate.value = activate(act, estimate.value);
  // The smooth ones are computed through values near 1, however small their argument.
  if (act != Activation::none && act != Activation::relu) estimate.magnitude += 1;
  return estimate;
}

/// The input cell that `tap` brings to output cell `at`, or -1 for padding.
Count source_of(const WindowAxis& axis, bool transposed, Count at, Count tap) {
  Count cell = at * axis.stride + tap * axis.dilation - axis.pad;
  if (transposed) {
    cell = at + axis.pad - tap * axis.dilation;
    if (cell % axis.stride != 0) return -1;
    cell /= axis.stride;
  }
  return cell >= 0 && cell < axis.size ? cell : -1;
}

/// Calls `visit(input pixel, tap)` for the taps of output `pixel` that fall inside the input.
template <class Visit>
void each_tap(const Window& window, bool transposed, const std::array<Count, 3>& size, Count pixel,
              Visit visit) {
  const auto& [depth, height, width] = window.axes;
  const Count image = pixel / (size[0] * size[1] * size[2]);
  for (Count tap = 0; tap < window.taps(); ++tap) {
    const Count z = source_of(depth, transposed, pixel / (size[1] * size[2]) % size[0],
                              tap / (height.kernel * width.kernel));
    const Count y = source_of(height, transposed, pixel / size[2] % size[1],
                              tap / width.kernel % height.kernel);
    const Count x = source_of(width, transposed, pixel % size[2], tap % width.kernel);
    if (z >= 0 && y >= 0 && x >= 0) {
      visit(((image * depth.size + z) * height.size + y) * width.size + x, tap);
    }
  }
}

}  // namespace

void collect(const Gemm& gemm, Collector& out) {
  const Problem& data = out.problem();
  each_output(out, gemm.k, [&](Count index) {
    const Count column = index % gemm.n;
    const Count row = index / gemm.n % gemm.m;
    const Count item = index / (gemm.n * gemm.m);
    const Count a = ((gemm.shared == Shared::a ? 0 : item) * gemm.m + row) * gemm.k;
    const Count b = (gemm.shared == Shared::b ? 0 : item) * gemm.k * gemm.n + column;
    Estimate total;
    for (Count i = 0; i < gemm.k; ++i) {
      total.add(data.value(kInput, a + i) * data.value(kWeights, b + i * gemm.n));
    }
    if (gemm.bias) total.add(data.value(kBias, column));
    if (gemm.residual) total.add(data.value(kResidual, index));
    return activated(total, gemm.act);
  });
}

void collect(const Conv& conv, Collector& out) {
  const Problem& data = out.problem();
  const Count inputs = conv.in / conv.groups;
  const Count taps = conv.window.taps();
  const auto size = conv.output_size();
  each_output(out, taps * (inputs + 4), [&](Count index) {
    const Count filter = index % conv.out;
    const Count first_channel = filter / (conv.out / conv.groups) * inputs;
    Estimate total;
    each_tap(conv.window, conv.transposed, size, index / conv.out, [&](Count pixel, Count tap) {
      for (Count channel = 0; channel < inputs; ++channel) {
        total.add(data.value(kInput, pixel * conv.in + first_channel + channel) *
                  data.value(kWeights, (filter * taps + tap) * inputs + channel));
      }
    });
    if (conv.bias) total.add(data.value(kBias, filter));
    if (conv.residual) total.add(data.value(kResidual, index));
    return activated(total, conv.act);
  });
}

void collect(const Pool& pool, Collector& out) {
  const Count taps = pool.window.taps();
  const auto size = pool.output_size();
  each_output(out, 4 * taps, [&](Count index) {
    Estimate mean;
    double largest = -std::numeric_limits<double>::infinity();
    each_tap(pool.window, false, size, index / pool.channels, [&](Count pixel, Count /*tap*/) {
      const double x = out.problem().value(kInput, pixel * pool.channels + index % pool.channels);
      mean.add(x / real(taps));
      largest = std::max(largest, x);
    });
    return pool.op == PoolOp::avg ? mean : Estimate{.value = largest};
  });
}

void collect(const Eltwise& eltwise, Collector& out) {
  const Problem& data = out.problem();
  each_output(out, 1, [&](Count index) {
    const auto other = [&] { return data.value(operand::kOther, index % eltwise.other); };
    Estimate result;
    result.add(data.value(kInput, index) * (eltwise.op == EltwiseOp::mul ? other() : 1));
    if (eltwise.op == EltwiseOp::add) result.add(other());
    return activated(result, eltwise.act);
  });
}

void collect(const AllReduce& all, Collector& out) {
  each_output(out, all.chips, [&](Count index) {
    Estimate total;
    for (Count chip = 0; chip < all.chips; ++chip)
      total.add(out.problem().value(kInput, chip * all.size + index));
    return total;
  });
}

void collect(const Embedding& embedding, Collector& out) {
  const Problem& data = out.problem();
  each_output(out, 32 * embedding.bag, [&](Count index) {
    Estimate total;
    for (Count i = 0; i < embedding.bag; ++i) {
      const Count row = data.table_row(index / embedding.dim * embedding.bag + i);
      total.add(data.value(kWeights, row * embedding.dim + index % embedding.dim));
    }
    return total;
  });
}

}  // namespace ridgebench::reference_detail
