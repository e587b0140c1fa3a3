#include "backends/scalesim/values.hpp"

#include <algorithm>
#include <cmath>

namespace ridgebench::scalesim {
namespace {

using Floats = std::vector<float>;
using Sums = std::vector<double>;

Offsets steps(Count count, Count stride = 1) {
  Offsets offsets(count);
  for (Count i = 0; i < count; ++i) offsets[i] = i * stride;
  return offsets;
}

Offsets cross(const Offsets& outer, const Offsets& inner) {
  Offsets offsets;
  offsets.reserve(outer.size() * inner.size());
  for (const Count base : outer) {
    for (const Count offset : inner) offsets.push_back(base + offset);
  }
  return offsets;
}

/// The padded tensor that a window slides over: a convolution's input, a deconvolution's output.
struct Frame {
  Frame(const Conv& conv, Count channels) : elements(channels) {
    const auto output = conv.output_size();
    for (int i = 2; i >= 0; --i) {
      const WindowAxis& axis = conv.window.axes[i];
      const Count places = conv.transposed ? axis.size : output[i];
      const Count size = conv.transposed ? output[i] : axis.size;
      windows = cross(steps(places, axis.stride * elements), windows);
      taps = cross(steps(axis.kernel, axis.dilation * elements), taps);
      cells = cross(cross({axis.pad * elements}, steps(size, elements)), cells);
      elements =
          product({elements, std::max(axis.pad + size, (places - 1) * axis.stride + axis.span())});
    }
    windows = cross(steps(conv.batch, elements), windows);
    cells = cross(steps(conv.batch, elements), cells);
    elements = product({elements, conv.batch});
  }

  Count elements;
  Offsets windows{0};
  Offsets taps{0};
  Offsets cells{0};  ///< Those that are not padding.
};

class ArrayState {
 public:
  ArrayState(const Array& array, const Problem& problem) : array_(array), problem_(problem) {}

  [[nodiscard]] Count cycles() const { return cycles_; }

  Sums run(const Gemm& gemm) {
    const Floats a = load(operand::kInput);
    const Floats b = load(operand::kWeights);
    const Count runs = gemm.shared == Shared::b ? 1 : gemm.batch;
    const Count m = gemm.batch / runs * gemm.m;
    Sums sums(problem_.output().elements);
    for (Count i = 0; i < runs; ++i) {
      dense({m, gemm.n, gemm.k}, &a[gemm.shared == Shared::a ? 0 : i * m * gemm.k],
            &b[i * gemm.k * gemm.n], &sums[i * m * gemm.n]);
    }
    return finished(std::move(sums), gemm.n, gemm.bias, gemm.act);
  }

  Sums run(const Conv& conv) {
    return finished(conv.transposed ? scatter(conv) : gather(conv), conv.out, conv.bias, conv.act);
  }

  Sums run(const Recurrent& rnn) {
    const Floats x = load(operand::kInput);
    const Floats w = load(operand::kWeights);
    const Floats r = load(operand::kStateWeights);
    const Floats bias = load(operand::kBias);
    Floats states = load(operand::kFirstState);
    const Count columns = rnn.gates() * rnn.hidden;
    const Count width = rnn.state_width();
    Sums output(problem_.output().elements);
    for (Count direction = 0; direction < rnn.directions; ++direction) {
      Sums a(rnn.steps * rnn.batch * columns);
      if (rnn.input > 0) {
        dense({rnn.steps * rnn.batch, columns, rnn.input}, x.data(),
              &w[direction * rnn.input * columns], a.data());
      }
      for (Count i = 0; i < std::ssize(a); ++i) a[i] += bias[direction * columns + i % columns];
      float* h = &states[direction * rnn.batch * width];
      Sums cells(rnn.batch * rnn.hidden);
      for (Count step = 0; step < rnn.steps; ++step) {
        Sums b(rnn.batch * columns);
        pass({h, steps(rnn.batch, width), steps(rnn.state)},
             {&r[direction * rnn.state * columns], steps(rnn.state, columns), steps(columns)},
             {b.data(), steps(rnn.batch, columns), steps(columns)});
        for (Count i = 0; i < std::ssize(cells); ++i) {
          const Count sample = i / rnn.hidden;
          const Count j = i % rnn.hidden;
          const Count row = (direction == 0 ? step : rnn.steps - 1 - step) * rnn.batch + sample;
          float& state = h[sample * width + j];
          state = stored(
              advance(rnn, &a[row * columns + j], &b[sample * columns + j], state, cells[i]));
          output[(row * rnn.directions + direction) * rnn.hidden + j] = state;
        }
      }
    }
    return output;
  }

  Sums run(const Attention& layer) {
    const Floats q = load(operand::kInput);
    const Floats k = load(operand::kKeys);
    const Floats v = load(operand::kValues);
    const Count rows = layer.heads / layer.kv_heads * layer.q;
    const Count kv = layer.keys_read();
    const Count unread = layer.kv - kv;
    Sums output(problem_.output().elements);
    for (Count head = 0; head < layer.batch * layer.kv_heads; ++head) {
      const Count first = (head * layer.kv + unread) * layer.dim;
      Sums scores(rows * kv);
      pass({&q[head * rows * layer.dim], steps(rows, layer.dim), steps(layer.dim)},
           {&k[first], steps(layer.dim), steps(kv, layer.dim)},
           {scores.data(), steps(rows, kv), steps(kv)});
      // Dividing after the product keeps the narrow dtypes' range for the largest weight.
      Floats weights(scores.size());
      Sums totals(rows);
      for (Count row = 0; row < rows; ++row) {
        const Count begin = layer.seen(row % layer.q).begin - unread;
        const Count end = layer.seen(row % layer.q).end - unread;
        const double* own = &scores[row * kv];
        const double largest = *std::max_element(own + begin, own + end);
        for (Count i = begin; i < end; ++i) {
          const double weight = std::exp((own[i] - largest) / std::sqrt(real(layer.dim)));
          totals[row] += weights[row * kv + i] = stored(weight * 127 / 128);
        }
      }
      double* sums = &output[head * rows * layer.dim];
      dense({rows, layer.dim, kv}, weights.data(), &v[first], sums);
      for (Count i = 0; i < rows * layer.dim; ++i)
        sums[i] = stored(sums[i] / totals[i / layer.dim]);
    }
    return output;
  }

  Sums run(const Moe& moe) {
    const Floats x = load(operand::kInput);
    Sums output(problem_.output().elements);
    for (const Moe::Group& group : moe.groups()) {
      for (Count expert = 0; expert < group.experts; ++expert) {
        Offsets tokens;
        for (Count row = 0; row < group.rows; ++row)
          tokens.push_back((group.first_choice + expert * group.rows + row) % moe.tokens *
                           moe.hidden);
        const Sums results =
            run_expert(moe, group.first + expert, {x.data(), tokens, steps(moe.hidden)});
        for (Count i = 0; i < std::ssize(results); ++i)
          output[tokens[i / moe.hidden] + i % moe.hidden] += results[i] / real(moe.top_k);
      }
    }
    return finished(std::move(output), moe.hidden, false, Activation::none);
  }

 private:
  [[nodiscard]] Floats load(int operand) const {
    return load(operand, 0, problem_.elements(operand));
  }

  [[nodiscard]] Floats load(int operand, Count first, Count count) const {
    Floats values(count);
    for (Count i = 0; i < count; ++i)
      values[i] = static_cast<float>(problem_.value(operand, first + i));
    return values;
  }

  /// Rounded to the dtype, at the scale of a tensor with that range.
  [[nodiscard]] float stored(double value, double range) const {
    const double quantum = problem_.quantum({.range = range});
    return static_cast<float>(format_of(problem_.dtype()).round(value / quantum) * quantum);
  }
  [[nodiscard]] float stored(double value) const { return stored(value, problem_.output().range); }

  Sums run_expert(const Moe& moe, Count expert, const Matrix<const float>& x) {
    const Count rows = std::ssize(x.rows);
    const Count units = moe.intermediate;
    const auto weights = [&](int operand) {
      return load(operand, expert * moe.hidden * units, moe.hidden * units);
    };
    const auto project = [&](int operand) {
      Sums sums(rows * units);
      pass(x, {weights(operand).data(), steps(moe.hidden, units), steps(units)},
           {sums.data(), steps(rows, units), steps(units)});
      return sums;
    };
    const Sums gate = project(operand::kGate);
    const Sums up = project(operand::kUp);
    Floats gated(rows * units);
    for (Count i = 0; i < rows * units; ++i)
      gated[i] = stored(activate(Activation::silu, gate[i]) * up[i], kExpertRange);
    Sums results(rows * moe.hidden);
    dense({rows, moe.hidden, units}, gated.data(), weights(operand::kDown).data(), results.data());
    return results;
  }

  [[nodiscard]] Sums finished(Sums sums, Count channels, bool bias, Activation act) const {
    for (Count i = 0; i < std::ssize(sums); ++i) {
      const double shift = bias ? problem_.value(operand::kBias, i % channels) : 0;
      sums[i] = stored(activate(act, sums[i] + shift));
    }
    return sums;
  }

  void pass(const Matrix<const float>& a, const Matrix<const float>& b, const Matrix<double>& c) {
    cycles_ += multiply(array_, problem_.dtype(), a, b, c);
  }

  void dense(Shape shape, const float* a, const float* b, double* c) {
    const auto [m, n, k] = shape;
    pass({a, steps(m, k), steps(k)}, {b, steps(k, n), steps(n)}, {c, steps(m, n), steps(n)});
  }

  Sums gather(const Conv& conv) {
    const Frame frame(conv, conv.in);
    Floats input(frame.elements);
    for (Count i = 0; i < problem_.elements(operand::kInput); ++i) {
      input[frame.cells[i / conv.in] + i % conv.in] =
          static_cast<float>(problem_.value(operand::kInput, i));
    }
    const Floats weights = load(operand::kWeights);
    const Count in = conv.in / conv.groups;
    const Count out = conv.out / conv.groups;
    const Offsets depth = cross(frame.taps, steps(in));
    const Offsets pixels = steps(std::ssize(frame.windows), conv.out);
    const Count k = std::ssize(depth);
    Sums sums(problem_.output().elements);
    for (Count group = 0; group < conv.groups; ++group) {
      pass({&input[group * in], frame.windows, depth},
           {&weights[group * out * k], steps(k), steps(out, k)},
           {&sums[group * out], pixels, steps(out)});
    }
    return sums;
  }

  Sums scatter(const Conv& conv) {
    const Frame frame(conv, conv.out);
    const Floats input = load(operand::kInput);
    const Floats weights = load(operand::kWeights);
    const Count in = conv.in / conv.groups;
    const Count out = conv.out / conv.groups;
    const Count taps = conv.window.taps();
    const Offsets pixels = steps(std::ssize(frame.windows), conv.in);
    Sums padded(frame.elements);
    for (Count group = 0; group < conv.groups; ++group) {
      pass({&input[group * in], pixels, steps(in)},
           {&weights[group * out * taps * in], steps(in), steps(out * taps, in)},
           {&padded[group * out], frame.windows, cross(steps(out), frame.taps)});
    }
    Sums sums(problem_.output().elements);
    for (Count i = 0; i < std::ssize(sums); ++i)
      sums[i] = padded[frame.cells[i / conv.out] + i % conv.out];
    return sums;
  }

  /// One unit's next state, from the input part `a` and the recurrent part `b` of its first gate.
  static double advance(const Recurrent& rnn, const double* a, const double* b, double state,
                        double& cell) {
    const Count next = rnn.hidden;
    const auto gate = [&](Count g) {
      return activate(Activation::sigmoid, a[g * next] + b[g * next]);
    };
    switch (rnn.cell) {
      case Cell::lstm:
        cell = gate(1) * cell + gate(0) * std::tanh(a[2 * next] + b[2 * next]);
        return gate(3) * std::tanh(cell);
      case Cell::gru:
        return std::lerp(std::tanh(a[2 * next] + gate(1) * b[2 * next]), state, gate(0));
      case Cell::rnn:
        break;
    }
    return std::tanh(a[0] + b[0]);
  }

  const Array& array_;
  const Problem& problem_;
  Count cycles_ = 0;
};

}  // namespace

Computed compute(const Array& array, const Problem& problem) {
  ArrayState machine(array, problem);
  Sums output = std::visit(
      [&](const auto& kind) {
        if constexpr (requires { machine.run(kind); }) return machine.run(kind);
        return Sums{};
      },
      problem.layer());
  return {std::move(output), machine.cycles()};
}

}  // namespace ridgebench::scalesim
