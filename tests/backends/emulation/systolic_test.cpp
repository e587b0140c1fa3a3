// The emulator's products against a weight-stationary array that is stepped cell by cell.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/backends/emulation/devices.hpp"

namespace ridgebench {
namespace {

constexpr Count kSide = 8;
using Matrix = std::vector<std::vector<double>>;

/// An input on its way to the right. The first of a block makes each cell switch to its next
/// weight.
struct Token {
  double value = 0;
  Count row = -1;
  bool switches = false;
};

struct Cell {
  double weight = 0;
  double next_weight = 0;
  Token token;
  double sum = 0;
};

/// Multiplies `a` by `b`, which is one tile wide and some tiles deep, and gives the cycles from the
/// first input until the last sum has left. A tile takes kSide cycles to load behind the one in
/// use.
Count step_array(const Matrix& a, const Matrix& b, Matrix& sums) {
  const Count rows = std::ssize(a);
  const Count tiles = std::ssize(b) / kSide;
  const Count period = std::max(rows, kSide);
  std::array<std::array<Cell, kSide>, kSide> cells{};
  Count left = tiles * rows * kSide;
  Count cycle = -kSide;
  for (; left > 0; ++cycle) {
    const auto before = cells;
    for (Count r = 0; r < kSide; ++r) {
      for (Count c = 0; c < kSide; ++c) {
        Cell& cell = cells[r][c];
        const Count late = cycle - r - c;  // Inputs and weights both cross as diagonal waves.
        const Count tile = late / period;
        const Count row = late % period;
        if (c > 0) {
          cell.token = before[r][c - 1].token;
        } else if (late >= 0 && tile < tiles && row < rows) {
          cell.token = {a[row][tile * kSide + r], row, row == 0};
        } else {
          cell.token = {};
        }
        if (cell.token.switches) cell.weight = cell.next_weight;
        cell.sum = (r > 0 ? before[r - 1][c].sum : 0) + cell.token.value * cell.weight;
        if (const Count ahead = late + kSide;
            ahead >= 0 && ahead % period == 0 && ahead / period < tiles)
          cell.next_weight = b[ahead / period * kSide + r][c];
        if (r == kSide - 1 && cell.token.row >= 0) {
          sums[cell.token.row][c] += cell.sum;
          --left;
        }
      }
    }
  }
  return cycle;
}

Matrix operand_of(const Problem& problem, int operand, Count rows, Count columns) {
  Matrix matrix(rows, std::vector<double>(columns));
  for (Count i = 0; i < rows * columns; ++i)
    matrix[i / columns][i % columns] = problem.value(operand, i);
  return matrix;
}

/// From the first multiply until the last sums are ready to be activated, at 1 MHz.
Count array_cycles(const Timeline& timeline) {
  double first = 1e9;
  double last = 0;
  for (const Timeline::Slice& slice : timeline.slices) {
    if (slice.track == "core 0 matrix") first = std::min(first, slice.start.value);
    if (slice.track == "core 0 activate") last = std::max(last, slice.start.value);
  }
  return std::llround((last - first) * 1e6);
}

void expect_same(const Backend& chip, Count rows, Count tiles) {
  const Count depth = tiles * kSide;
  const Problem problem(Gemm{.m = rows, .n = kSide, .k = depth}, DType::int8);
  Matrix sums(rows, std::vector<double>(kSide));
  const Count cycles = step_array(operand_of(problem, operand::kInput, rows, depth),
                                  operand_of(problem, operand::kWeights, depth, kSide), sums);

  const auto prediction = std::get<Prediction>(chip.prepare({{problem.layer(), {DType::int8}}}));
  EXPECT_EQ(array_cycles(prediction.trace(1000)), cycles) << rows << " rows, " << tiles << " tiles";
  std::vector<Count> indices(rows * kSide);
  std::iota(indices.begin(), indices.end(), 0);
  const auto values = prediction.compute(indices);
  const double quantum = problem.quantum(problem.output());
  for (const Count i : indices)
    EXPECT_EQ(values[i],
              quantum * format_of(DType::int8).round(sums[i / kSide][i % kSide] / quantum));
}

TEST(SystolicArray, TpuV1GivesItsValuesAndCycles) {
  const auto chip = open_device("tpu-v1", "small",
                                {{"array_side", kSide},
                                 {"clock_mhz", 1},
                                 {"dispatch_cycles", 1},
                                 {"activate_latency_cycles", 1}});
  for (const Count rows : {1, 3, 8}) {
    for (const Count tiles : {1, 2, 5}) expect_same(*chip, rows, tiles);
  }
  expect_same(*chip, 32, 6);
}

}  // namespace
}  // namespace ridgebench
