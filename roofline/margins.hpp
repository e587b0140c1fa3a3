#pragma once
#include <cstdint>
#include <optional>

#include "compiler/plan.hpp"
#include "roofline/totals.hpp"

// The error to expect of a whole network's time. `scripts/refit` measures it on networks and chips
// that no fit has seen, and keeps it in the `errors` of the runtimes' sections.
namespace ridgebench {

/// Networks whose errors are alike. `other` is one too small to tell, or of recurrent or dense
/// layers alone, or of stencils.
enum class NetworkKind : std::uint8_t {
  convolutional,
  encoder,         ///< It has attention, and none of that is causal.
  language_model,  ///< It has causal attention, or a KV cache.
  sharded,         ///< An encoder or a language model on several chips.
  experts,
  other
};
constexpr auto names(NetworkKind /*tag*/) {
  return std::array{"convolutional", "encoder", "language_model", "sharded", "experts", "other"};
}

/// It goes by the layers alone.
[[nodiscard]] NetworkKind network_kind(const Plan& plan);

/// At most one is set, and neither if no chip of the family has timings under the runtime.
struct NetworkMargin {
  std::optional<double> seen{};   ///< The error on like networks and chips.
  std::optional<double> least{};  ///< That on other ones. The layers' errors may add up to more.
};

[[nodiscard]] NetworkMargin network_margin(const Plan& plan, const Device& device);

/// Takes a total whose margin is the sum of its layers' errors, and any record of its network.
void apply_network_margin(Total& total, const Record& record);

}  // namespace ridgebench
