#pragma once
#include <span>
#include <vector>

#include "roofline/advice/estimate.hpp"
#include "roofline/advice/performance.hpp"
#include "roofline/advice/question.hpp"

namespace ridgebench::advice {

/// What is known of every candidate at one batch, on the chips that `network` is sharded over.
struct BatchResults {
  Count batch = 1;
  const Network* network = nullptr;
  /// By candidate; null for one that has no times at this batch.
  std::vector<std::shared_ptr<const Estimates>> estimates{};
  /// By candidate: the whole network on it alone, if it runs every layer. `Comparison` sets it.
  std::vector<std::optional<Performance>> alone{};
};

/// A question with its results at one precision: what every ranking starts from.
class Comparison {
 public:
  /// `batches` starts with the one that was asked for, and then has that batch on other numbers of
  /// chips. Candidates with no estimates in the first take no part. The question must outlive this.
  Comparison(const Question& question, std::vector<BatchResults> batches);

  [[nodiscard]] const Question& question() const { return question_; }
  [[nodiscard]] const Goal& goal() const { return question_.goal; }
  [[nodiscard]] const Candidate& candidate(std::size_t index) const {
    return question_.candidates[index];
  }
  /// The indices of the candidates that take part.
  [[nodiscard]] const std::vector<std::size_t>& entrants() const { return entrants_; }
  /// The one basis of watts for all its rankings.
  [[nodiscard]] std::optional<PowerBasis> basis() const { return basis_; }

  [[nodiscard]] const BatchResults& asked() const { return batches_.front(); }
  [[nodiscard]] std::span<const BatchResults> batches() const { return batches_; }
  [[nodiscard]] std::span<const BatchResults> ranked_batches() const;
  /// Those from which a performance of this comparison was made.
  [[nodiscard]] const BatchResults& results_of(const Performance& run) const;

  /// A candidate alone, on estimates that need not be a part of this comparison. Absent if it does
  /// not run every layer.
  [[nodiscard]] std::optional<Performance> run_alone(const BatchResults& results,
                                                     std::size_t index) const;
  /// Runs a trial on that network, and gives the results of its one candidate.
  [[nodiscard]] BatchResults try_further(const FurtherTrials& further, const Trial& trial,
                                         const Network& network) const;

 private:
  const Question& question_;
  std::vector<BatchResults> batches_;
  std::vector<std::size_t> entrants_;
  std::optional<PowerBasis> basis_;
};

}  // namespace ridgebench::advice
