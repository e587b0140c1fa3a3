#include "benches/predict.hpp"

#include "benches/implementations.hpp"

namespace ridgebench {

std::variant<Refusal, Prediction> predict(const Backend& backend, Request request) {
  std::variant<Refusal, Prediction> best =
      Refusal{concat(backend.device().name, " is real hardware, and predicts nothing")};
  if (backend.device().provenance == Provenance::measured) return best;
  for (const auto& impl : chosen_implementations(backend, request.problem.layer(), request.impl)) {
    request.impl = impl;
    Answer answer;
    try {
      answer = backend.answer(request);
    } catch (const std::exception& error) {
      answer = Refusal{concat("failed: ", error.what())};
    }
    const auto* known = std::get_if<Prediction>(&best);
    if (auto* found = std::get_if<Prediction>(&answer)) {
      if (known == nullptr || found->time < known->time) best = std::move(*found);
    } else if (known == nullptr) {
      best = std::get<Refusal>(std::move(answer));
    }
  }
  return best;
}

}  // namespace ridgebench
