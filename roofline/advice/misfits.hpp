#pragma once
#include "roofline/advice/comparison.hpp"

namespace ridgebench::advice {

/// A machine that cannot hold the network at the batch that was asked for, and what would fit.
struct Misfit {
  Count chips = 1;
  double weights_bytes = 0;                  ///< Of the whole network.
  double memory_bytes = 0;                   ///< What its chips would hold in all.
  double capacity_bytes = 0;                 ///< What they have.
  std::optional<DType> fits_with_weights{};  ///< The widest `--weights` with which it would.
  std::optional<Count> fits_on_chips{};      ///< The fewest chips that hold it as it is.
};

/// What one chip holds of a network in those formats. It takes no prediction.
[[nodiscard]] MemoryUse memory_in(const Network& network, const FormatChoice& formats);

/// The candidate's machines that the advice may name, at the batch that was asked for: each as the
/// network that one of its chips runs, the smallest first.
[[nodiscard]] std::vector<const Network*> machines_of(const Comparison& comparison,
                                                      const FurtherTrials& further,
                                                      std::size_t candidate);

/// Those among its smallest and its largest machine.
[[nodiscard]] std::vector<Misfit> misfits_of(const Comparison& comparison,
                                             const FurtherTrials& further, std::size_t candidate);

}  // namespace ridgebench::advice
