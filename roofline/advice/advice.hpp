#pragma once
#include <span>

#include "roofline/advice/conclusion.hpp"
#include "roofline/advice/layers.hpp"

namespace ridgebench::advice {

struct Advice {
  NetworkAdvice network;
  std::vector<LayerAdvice> layers{};
  Conclusion conclusion{};
  std::vector<std::string> warnings{};  ///< About the stored results.
};

/// Makes every decision of the advice for one network.
/// `results` has the estimates of each of `trials_needed(question)`, in that order. Throws
/// InputError for a network with no layers. The question's goal must be a `settled_goal`.
[[nodiscard]] Advice advise(const Question& question,
                            std::span<const std::shared_ptr<const Estimates>> results,
                            const FurtherTrials& further = {});

}  // namespace ridgebench::advice
