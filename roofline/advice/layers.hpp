#pragma once
#include "roofline/advice/question.hpp"

namespace ridgebench::advice {

/// One execution of a layer on a device, before transfers.
struct Side {
  std::string device;
  DType dtype = DType::f32;
  Provenance provenance = Provenance::measured;
  double time_s = 0;
  double value = 0;  ///< Seconds, joules or money.
  double margin = 0;
  bool validated = false;
  std::string why{};
};

struct Contest {
  std::optional<Side> best{};
  std::optional<Side> runner_up{};
  std::optional<double> advantage{};  ///< The runner-up's value over the best's, less 1.
  Count ties = 0;                     ///< How many of the next devices tie with the best.
  bool provisional = false;
  std::string why{};
};

/// For each layer of the first trial, among the devices within the power limit.
[[nodiscard]] std::vector<Contest> contests(const Question& question,
                                            std::optional<PowerBasis> basis);

}  // namespace ridgebench::advice
