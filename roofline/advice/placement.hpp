#pragma once
#include "roofline/advice/comparison.hpp"

namespace ridgebench::advice {

/// One chip's share of a placement.
struct PlacementPart {
  std::string device;  ///< A second chip of one kind is "a100#2".
  std::string chip;    ///< The name without that number.
  DType dtype = DType::f32;
  Provenance provenance = Provenance::measured;
  Count layers = 0;
  double time_s = 0;
  double memory_bytes = 0;
};

/// Where a layer runs. Times cover all its executions.
struct PlacedLayer {
  std::string device;
  double time_s = 0;
  double before_s = 0;  ///< The transfer of the network's input, if the layer takes it.
  double after_s = 0;   ///< The transfers of its output.
};

enum class Split : std::uint8_t { does_not_pay, within_errors, pays, needed };
constexpr auto names(Split /*tag*/) {
  return std::array{"does-not-pay", "within-errors", "pays", "needed"};
}

/// A device for each layer. The JSON calls it `plan`.
struct Placement {
  Performance performance;
  std::vector<PlacementPart> parts{};
  std::vector<PlacedLayer> layers{};
  Estimates estimates{};  ///< Each layer's estimate on its device.
  Count crossings = 0;
  Split split = Split::does_not_pay;
  std::optional<std::string> best_single{};
  std::optional<double> saving{};  ///< The share of that device's value that a split saves.
  bool advised = false;            ///< It is a split, and a better answer than any single device.
  bool optimal = true;             ///< Proven, among the groups that were tried.
  Count machines = 0;              ///< How many groups of several devices were tried.
};

/// The best placement at any of these batches, on any group of devices that the goal allows. If
/// none meets the limits, the nearest. Absent if none runs the whole network, or has a value.
[[nodiscard]] std::optional<Placement> best_placement(const Comparison& comparison,
                                                      std::span<const BatchResults> batches);

}  // namespace ridgebench::advice
