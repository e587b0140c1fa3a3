#pragma once
#include "roofline/advice/machine.hpp"

namespace ridgebench::advice {

/// One chip's share of a plan.
struct Part {
  std::string device;  ///< A further chip of one kind is "a100#2".
  std::string chip;    ///< Without that number.
  DType dtype = DType::f32;
  Provenance provenance = Provenance::measured;
  Count layers = 0;
  double time_s = 0;
  double memory_bytes = 0;
};

/// Where a layer runs. Times cover all its executions.
struct Stop {
  std::string device;
  double time_s = 0;
  double before_s = 0;  ///< The transfer of the input of the network, if the layer takes it.
  double after_s = 0;   ///< The transfers of its output.
};

enum class Split : std::uint8_t { does_not_pay, within_errors, pays, needed };
constexpr auto names(Split /*tag*/) {
  return std::array{"does-not-pay", "within-errors", "pays", "needed"};
}

struct Plan {
  Performance performance;
  std::vector<Part> parts{};
  std::vector<Stop> stops{};
  Count crossings = 0;
  Split split = Split::does_not_pay;
  std::optional<std::string> best_single{};
  std::optional<double> saving{};  ///< The share of that device's value that a split saves.
  bool advised = false;            ///< It is a split, and a better answer than any single device.
  bool optimal = true;             ///< Proven, for the machines that were tried.
  Count machines = 0;              ///< Those of several devices.
};

/// The best placement of the first trial on any machine that the goal allows. If none meets the
/// limits, the nearest. Absent if none runs the whole network, or has a value.
[[nodiscard]] std::optional<Plan> plan(const Question& question, std::optional<PowerBasis> basis);

/// The same over all ranked trials: the best machine at its best batch.
[[nodiscard]] std::optional<Plan> plan_at_best_batch(const Question& question,
                                                     std::optional<PowerBasis> basis);

}  // namespace ridgebench::advice
