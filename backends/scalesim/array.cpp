#include "backends/scalesim/array.hpp"

#include <algorithm>

#include "models/interruption.hpp"

namespace ridgebench::scalesim {
namespace {

template <class Sum>
void run_fold(const Fold& fold, const Matrix<const float>& inputs,
              const Matrix<const float>& weights, const Matrix<double>& sums) {
  const auto& [first, size] = fold;
  std::vector<Sum> tile(size.k * size.n);
  for (Count k = 0; k < size.k; ++k) {
    for (Count n = 0; n < size.n; ++n) tile[k * size.n + n] = weights(first.k + k, first.n + n);
  }
  std::vector<Sum> partial(size.n);
  for (Count m = first.m; m < first.m + size.m; ++m) {
    std::ranges::fill(partial, Sum{0});
    for (Count k = 0; k < size.k; ++k) {
      const Sum input = inputs(m, first.k + k);
      for (Count n = 0; n < size.n; ++n) partial[n] += input * tile[k * size.n + n];
    }
    for (Count n = 0; n < size.n; ++n) {
      double& total = sums(m, first.n + n);
      total = static_cast<Sum>(total) + partial[n];
    }
  }
}

}  // namespace

Folding::Folding(const Array& array, Shape whole)
    : whole(whole), load(array.rows), drain(array.rows + array.columns - 2) {
  switch (array.dataflow) {
    case Dataflow::ws:
      tile = {.m = whole.m, .n = array.columns, .k = array.rows};
      stream = whole.m;
      break;
    case Dataflow::os:  // Results leave while the next fold runs.
      tile = {.m = array.rows, .n = array.columns, .k = whole.k};
      stream = whole.k;
      load = 0;
      break;
    case Dataflow::is:
      tile = {.m = array.columns, .n = whole.n, .k = array.rows};
      stream = whole.n;
      break;
  }
  passes = {ceil_div(whole.m, tile.m), ceil_div(whole.n, tile.n), ceil_div(whole.k, tile.k)};
}

Fold Folding::fold(Count index) const {
  const Shape first{.m = index / passes.k % passes.m * tile.m,
                    .n = index / passes.k / passes.m * tile.n,
                    .k = index % passes.k * tile.k};
  return {first,
          {std::min(tile.m, whole.m - first.m), std::min(tile.n, whole.n - first.n),
           std::min(tile.k, whole.k - first.k)}};
}

Count multiply(const Array& array, DType dtype, const Matrix<const float>& inputs,
               const Matrix<const float>& weights, const Matrix<double>& sums) {
  const Folding folding(
      array, {std::ssize(inputs.rows), std::ssize(weights.columns), std::ssize(weights.rows)});
  const auto run = dtype == DType::int8 ? run_fold<double> : run_fold<float>;
  for (Count index = 0; index < folding.folds(); ++index) {
    stop_if_interrupted();
    run(folding.fold(index), inputs, weights, sums);
  }
  return folding.cycles();
}

}  // namespace ridgebench::scalesim
