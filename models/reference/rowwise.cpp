// References that compute a whole row at a time.
#include <algorithm>
#include <cmath>

#include "models/reference/collector.hpp"

namespace ridgebench::reference_detail {
namespace {

using operand::kInput;

std::vector<double> slice(const Problem& data, int operand, Count first, Count count) {
  std::vector<double> values(count);
  for (Count i = 0; i < count; ++i) values[i] = data.value(operand, first + i);
  return values;
}

std::vector<double> softmax(std::vector<double> row) {
  const double largest = *std::ranges::max_element(row);
  double total = 0;
  for (double& x : row) total += x = std::exp(x - largest);
  for (double& x : row) x /= total;
  return row;
}

struct Moments {
  double mean = 0;
  double deviation = 1;
};

Moments moments(const std::vector<double>& row) {
  const double count = real(std::ssize(row));
  double mean = 0;
  double variance = 0;
  for (const double x : row) mean += x / count;
  for (const double x : row) variance += (x - mean) * (x - mean) / count;
  return {mean, std::sqrt(variance + Norm::kEpsilon)};
}

Estimate local_response(const std::vector<double>& row, Count at, Count window) {
  double squares = 0;
  const Count end = std::min(std::ssize(row), at + window / 2 + 1);
  for (Count i = std::max<Count>(0, at - window / 2); i < end; ++i) squares += row[i] * row[i];
  const double value = row[at] / std::pow(1 + squares / real(window), Norm::kLrnPower);
  return {value, std::fabs(value), window};
}

}  // namespace

void collect(const Norm& norm, Collector& out) {
  const Problem& data = out.problem();
  for (const Count row : out.choose(norm.rows, 64 * real(norm.width), 2)) {
    auto x = slice(data, kInput, row * norm.width, norm.width);
    if (norm.op == NormOp::softmax) x = softmax(std::move(x));
    const auto [mean, deviation] = norm.op == NormOp::layer ? moments(x) : Moments{};
    for (const Count i : out.choose(norm.width, 16, 2)) {
      Estimate result{x[i], x[i], norm.width};
      if (norm.op == NormOp::lrn) result = local_response(x, i, norm.window);
      if (norm.op == NormOp::layer || norm.op == NormOp::batch) {
        result.value = (x[i] - mean) / deviation * data.value(operand::kScale, i) +
                       data.value(operand::kShift, i);
        result.magnitude = 2 / deviation + 1;
      }
      out.add(row * norm.width + i, result);
    }
  }
}

void collect(const Attention& attention, Collector& out) {
  const Problem& data = out.problem();
  const Count dim = attention.dim;
  const Count rows = attention.batch * attention.heads * attention.q;
  for (const Count row : out.choose(rows, 2 * real(attention.kv * dim), 8)) {
    const Count key_head = row / attention.q / (attention.heads / attention.kv_heads);
    const Attention::Keys seen = attention.seen(row % attention.q);
    const Count first_key = (key_head * attention.kv + seen.begin) * dim;
    const auto query = slice(data, kInput, row * dim, dim);

    std::vector<double> scores(seen.end - seen.begin);
    for (Count j = 0; j < std::ssize(scores); ++j) {
      for (Count d = 0; d < dim; ++d) {
        scores[j] += query[d] * data.value(operand::kKeys, first_key + j * dim + d);
      }
      scores[j] /= std::sqrt(real(dim));
    }
    const auto weights = softmax(scores);
    for (Count d = 0; d < dim; ++d) {
      Estimate total;
      for (Count j = 0; j < std::ssize(scores); ++j) {
        const double term = weights[j] * data.value(operand::kValues, first_key + j * dim + d);
        total.add(term);
        // Scores and weights may each be stored in the dtype between the two products.
        total.carried += (std::fabs(term) + weights[j]) * (1 + std::fabs(scores[j]));
      }
      total.magnitude += std::sqrt(real(dim));  // The sums inside the scores.
      out.add(row * dim + d, total);
    }
  }
}

}  // namespace ridgebench::reference_detail
