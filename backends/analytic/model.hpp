#pragma once
#include "backends/analytic/kernels.hpp"
#include "backends/analytic/tensor_core.hpp"
#include "backends/backend.hpp"

namespace ridgebench::analytic {

/// A chip as formulas. A family supplies the roofs and the price of a kernel.
class Model : public Backend, public KernelPricer {
 public:
  [[nodiscard]] std::vector<std::string> implementations(const Layer& layer) const final;
  [[nodiscard]] bool takes_operands(const Kernel& /*kernel*/) const final { return true; }
  [[nodiscard]] Answer prepare(const Request& request) const final;
  [[nodiscard]] std::optional<Roofs> roofs() const final { return roofs_; }

 protected:
  Model(Device device, Roofs roofs, std::optional<TensorCore> arithmetic = std::nullopt)
      : Backend(std::move(device)), roofs_(std::move(roofs)), arithmetic_(arithmetic) {}

  [[nodiscard]] double peak_macs_per_s(DType dtype) const {
    return roofs_.compute.at(dtype).value / 2;
  }
  [[nodiscard]] const std::vector<MemoryLevel>& levels() const { return roofs_.levels; }
  [[nodiscard]] double launch_s() const { return roofs_.launch.value; }

 private:
  Roofs roofs_;
  std::optional<TensorCore> arithmetic_;
};

/// Each dtype's peak, from the MACs of one unit in a cycle and the cycles of all units in a second.
[[nodiscard]] std::map<DType, OpsPerSecond> peaks(const std::map<DType, double>& macs_per_cycle,
                                                  double cycles_per_s);

}  // namespace ridgebench::analytic
