#pragma once
#include "roofline/advice/by_name.hpp"
#include "roofline/advice/estimate.hpp"
#include "roofline/advice/performance.hpp"

namespace ridgebench::advice {

/// The layers of a network that have the same text form.
struct LayerShape {
  std::size_t first = 0;  ///< The index of the first of them.
  std::string layer;
  std::vector<std::string> names{};
  double time_s = 0;  ///< Summed over all their executions.
  std::string why{};
  double share = 0;
};

/// Where the time of a run goes.
struct Profile {
  std::string device;
  Count batch = 1;
  ByName<double> shares{};  ///< By kind of layer, "dispatch" and "transfers"; the largest first.
  std::vector<LayerShape> costliest{};
};

/// The summed time of the layers that have one.
[[nodiscard]] double summed_time_s(const Network& network, const Estimates& estimates);

/// The twelve shapes that take the most time, the costliest first, with their shares of `total_s`.
[[nodiscard]] std::vector<LayerShape> costliest_shapes(const Network& network,
                                                       const Estimates& estimates, double total_s);

/// `estimates` has each layer's estimate on its device in that run.
[[nodiscard]] Profile profile_of(std::string device, const Performance& run, const Network& network,
                                 const Estimates& estimates);

}  // namespace ridgebench::advice
