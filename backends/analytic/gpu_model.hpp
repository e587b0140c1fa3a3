#pragma once
#include "backends/backend.hpp"

namespace ridgebench::analytic {

/// A GPU as formulas: kernels of whole tiles in whole waves, fed from L2 or DRAM, each with a
/// launch cost. It computes no values.
class GpuModel final : public Backend {
 public:
  explicit GpuModel(Device device);

  [[nodiscard]] std::vector<std::string> implementations(const Layer& layer) const override;
  [[nodiscard]] Answer prepare(const Request& request) const override;
  [[nodiscard]] std::optional<Roofs> roofs() const override { return roofs_; }

 private:
  Roofs roofs_;
};

}  // namespace ridgebench::analytic
