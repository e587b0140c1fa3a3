#pragma once
#include "roofline/advice/placement.hpp"

namespace ridgebench::advice {

/// One execution of a layer on a device, before transfers.
struct LayerOnDevice {
  std::string device;
  DType dtype = DType::f32;
  Provenance provenance = Provenance::measured;
  double time_s = 0;
  double value = 0;  ///< Seconds, joules or money.
  double margin = 0;
  bool validated = false;
  std::string why{};
};

/// The best device for one layer. The members from `device` to `value` are absent if it has none.
struct LayerAdvice {
  std::string workload;
  std::string name;
  std::string layer;
  std::string kind;
  Count count = 1;
  Count index = 0;
  std::optional<std::string> device{};
  std::optional<DType> dtype{};
  std::optional<Provenance> provenance{};
  std::optional<double> time_s{};
  std::optional<double> value{};
  std::string why{};  ///< What sets its time on that device, or why it has none.
  std::optional<LayerOnDevice> runner_up{};
  std::optional<double> advantage{};  ///< The runner-up's value over the best's, less 1.
  Count ties = 0;                     ///< How many of the next devices tie with the best.
  bool provisional = false;
  bool tie = false;
  std::optional<PlacedLayer> placed{};
  std::optional<std::string> fused_into{};  ///< The layer whose kernel absorbs it on `device`.
};

/// For each layer at the batch that was asked for, among the devices within the power limit.
/// A layer goes with another that absorbs it on that one's best device. `placement` is at that
/// batch.
[[nodiscard]] std::vector<LayerAdvice> advise_layers(const Comparison& comparison,
                                                     const std::optional<Placement>& placement);

}  // namespace ridgebench::advice
