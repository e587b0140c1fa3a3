#include "benches/output_error.hpp"

#include <cmath>

#include "models/reference.hpp"

namespace ridgebench {

std::variant<Refusal, double> output_error(const Backend& backend, const Request& request,
                                           DType exact) {
  if (const auto reason = backend.unavailable()) return Refusal{*reason};
  const Answer answer = backend.answer(request);
  if (const auto* refusal = std::get_if<Refusal>(&answer)) return *refusal;
  const auto* prediction = std::get_if<Prediction>(&answer);
  if (prediction != nullptr && !prediction->compute)
    return Refusal{"an analytic model computes no values"};

  const Expected expected = reference(Problem(request.problem.layer(), exact));
  std::vector<double> actual;
  if (prediction != nullptr) {
    actual = prediction->compute(expected.indices);
  } else {
    Launcher& launcher = *std::get<std::unique_ptr<Launcher>>(answer);
    launcher.run(1);
    actual = launcher.read(expected.indices);
  }
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += std::pow(actual[i] - expected.values[i], 2);
    norm += std::pow(expected.values[i], 2);
  }
  const double share = std::sqrt(error / norm);
  if (!std::isfinite(share))
    return Refusal{"the outputs are not finite, or the truth is all zeros"};
  return share;
}

}  // namespace ridgebench
