#pragma once
#include "roofline/advice/flips.hpp"
#include "roofline/advice/hints.hpp"
#include "roofline/advice/placement.hpp"
#include "roofline/advice/profile.hpp"
#include "roofline/advice/runtime_effects.hpp"

namespace ridgebench::advice {

struct NamedDevice {
  std::string device;
  DType dtype = DType::f32;
  Provenance provenance = Provenance::measured;
};

/// What the answer names: one device or a split, at its best batch. It may miss the limits.
struct BestChoice {
  std::vector<NamedDevice> parts;
  Performance performance;
  std::optional<Split> split{};  ///< Absent for one device.
};

/// The second comparison, in int8.
struct Int8Shortlist : Shortlist {
  std::optional<PowerBasis> power_basis{};
  std::optional<BestChoice> best{};
};

/// The members are the JSON fields of a network, which docs/choosing.md defines.
struct NetworkAdvice {
  std::string name;
  Goal goal{};  ///< As it was settled for this network.
  Count batch = 1;
  std::vector<Count> batches{};
  Count layers = 0;
  Count stencils = 0;
  Count macs = 0;
  std::optional<Count> input_len{};   ///< Of a language model that is prompted with text.
  std::optional<Count> output_len{};  ///< Only a language model has one.
  bool complete = true;
  bool own_formats = false;  ///< It is quantised, and runs as it is.
  std::optional<PowerBasis> power_basis{};
  std::optional<BestChoice> best{};
  std::optional<BestChoice>
      smallest{};  ///< A smaller machine than that, within the limits of time.
  Shortlist shortlist{};
  std::optional<Int8Shortlist> quantised{};
  std::optional<Profile> profile{};
  std::optional<Placement> plan{};
  std::optional<double> plan_time_s{};
  ByName<std::optional<double>> single_device_time_s{};
  BatchTrend trend{};
  std::vector<RuntimeEffect> runtimes{};
  std::vector<PaddingHint> hints{};
  std::vector<std::string> failures{};
  std::vector<std::string> caveats{};
};

}  // namespace ridgebench::advice
