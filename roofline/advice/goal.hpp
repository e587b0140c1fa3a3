#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "models/format.hpp"

namespace ridgebench::advice {

enum class Objective : std::uint8_t { latency, throughput, energy, cost };
constexpr auto names(Objective /*tag*/) {
  return std::array{"latency", "throughput", "energy", "cost"};
}

/// What the user asks for.
struct Goal {
  Objective objective = Objective::latency;
  bool default_objective = false;  ///< Nobody named one, so `settled_goal` chooses it.
  std::string runtime = "library";
  std::optional<double> max_latency_s{};
  std::optional<double> max_ttft_s{};
  std::optional<double> max_tpot_s{};
  bool default_tpot = false;     ///< `max_tpot_s` is not the user's, and yields if none meets it.
  std::optional<double> rate{};  ///< Requests a second. A request is one sample of a batch.
  std::optional<Count> tensor_parallel{};  ///< Absent: a language model's is searched.
  std::optional<double> max_power_w{};
  Count accelerators = 1;  ///< The most chips of one kind in a placement.
  bool mixed = false;      ///< A placement may also use one of every accelerator.
  std::optional<DType> dtype{};
  std::optional<Count> precision{};  ///< The fewest bits, if no dtype is given.
  std::optional<Count> stencil_precision{};
  bool default_precision =
      false;  ///< Nobody asked for it, so a quantised source keeps its formats.
  std::optional<DType> weights{};
  std::optional<DType> kv_dtype{};
  std::map<std::string, double> prices{};  ///< Per hour, by device.

  /// With neither a dtype nor a precision, stored records count in whatever dtype they have.
  [[nodiscard]] bool takes_any_dtype() const { return !dtype && !precision; }

  [[nodiscard]] std::optional<double> price_per_second(const std::string& device) const {
    const auto price = prices.find(device);
    return price == prices.end() ? std::nullopt : std::optional(price->second / 3600);
  }
};

}  // namespace ridgebench::advice
