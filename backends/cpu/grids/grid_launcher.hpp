#pragma once
#include "backends/cpu/grids/tuning.hpp"
#include "backends/cpu/own_launcher.hpp"

namespace ridgebench::cpu {

/// Launches a `StencilGrid` or an `ElasticGrid`.
template <class Fields, class Kind>
class GridLauncher final : public OwnLauncher {
 public:
  GridLauncher(const Kind& layer, const Request& request)
      : OwnLauncher(request),
        steps_(layer.steps),
        blocking_(blocking_for<Fields>(layer, request.threads)),
        fields_(layer, request.threads) {
    fields_.fill(request.problem);
  }

  static double bytes(const Kind& layer, const Request& /*request*/) {
    return Fields::bytes(layer);
  }

  std::vector<double> read(std::span<const Count> indices) override {
    return fields_.read(indices);
  }

  [[nodiscard]] Account account() const override {
    Account account = OwnLauncher::account();
    account.details = {{"tile_z", real(blocking_.tile[0])},
                       {"tile_y", real(blocking_.tile[1])},
                       {"tile_x", real(blocking_.tile[2])},
                       {"fused_sweeps", real(blocking_.fused)}};
    if (blocking_.wavefront) account.impl += "+wavefront";
    return account;
  }

 private:
  void launch(Count /*copy*/) override { fields_.advance(steps_, blocking_); }

  Count steps_;
  Blocking blocking_;
  Fields fields_;
};

}  // namespace ridgebench::cpu
