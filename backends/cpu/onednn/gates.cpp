#include "backends/cpu/onednn/gates.hpp"

#include <algorithm>
#include <numbers>

#include "backends/cpu/exponential.hpp"
#include "backends/cpu/simd.hpp"
#include "backends/cpu/team.hpp"

namespace ridgebench::cpu {
namespace {

constexpr Count kBlock = 256;  // Hidden units per task, so that a batch of one can use threads.
constexpr Count kParallelThreshold = 2048;

float sigmoid(float x) {
  constexpr float kSaturated = -30;
  return 1 / (1 + power_of_two(-std::numbers::log2e_v<float> * (x < kSaturated ? kSaturated : x)));
}

float tanh(float x) { return 2 * sigmoid(2 * x) - 1; }

/// Updates `count` hidden units of one sample. The gates' sums are `n` elements apart.
void advance(Cell cell, Count n, Count count, const float* a, const float* b, float* h, float* c) {
  if (cell == Cell::lstm) {
#pragma omp simd
    for (Count j = 0; j < count; ++j) {
      c[j] = sigmoid(a[n + j] + b[n + j]) * c[j] +
             sigmoid(a[j] + b[j]) * tanh(a[2 * n + j] + b[2 * n + j]);
      h[j] = sigmoid(a[3 * n + j] + b[3 * n + j]) * tanh(c[j]);
    }
  } else if (cell == Cell::gru) {
#pragma omp simd
    for (Count j = 0; j < count; ++j) {
      const float keep = sigmoid(a[j] + b[j]);
      const float fresh = tanh(a[2 * n + j] + sigmoid(a[n + j] + b[n + j]) * b[2 * n + j]);
      h[j] = keep * h[j] + (1 - keep) * fresh;
    }
  } else {
#pragma omp simd
    for (Count j = 0; j < count; ++j) h[j] = tanh(a[j] + b[j]);
  }
}

}  // namespace

void Gates::apply(Count step) const {
  const Count hidden = rnn.hidden;
  const Count columns = rnn.gates() * hidden;
  const Count blocks = ceil_div(hidden, kBlock);
  const Count first_token = (direction == 0 ? step : rnn.steps - 1 - step) * rnn.batch;
#pragma omp parallel if (rnn.batch * columns >= kParallelThreshold)
  with_simd([&](auto /*bytes*/) {
    const ThreadRange share(rnn.batch * blocks);
    for (Count i = share.begin; i < share.end; ++i) {
      const Count sample = i / blocks;
      const Count token = first_token + sample;
      const Count unit = i % blocks * kBlock;
      const Count count = std::min(kBlock, hidden - unit);
      float* state = h + sample * rnn.state_width() + unit;
      float* cell = c + sample * hidden + unit;
      if (step == 0) std::fill_n(cell, count, 0);
      advance(rnn.cell, hidden, count, from_input + token * columns + unit,
              from_state + sample * columns + unit, state, cell);
      std::copy_n(state, count, y + (token * rnn.directions + direction) * hidden + unit);
    }
  });
}

}  // namespace ridgebench::cpu
