#pragma once
#include <array>

#include "backends/analytic/chips.hpp"
#include "backends/analytic/model.hpp"

namespace ridgebench::analytic {

/// Parallel loops over padded blocks, fed from the cores' L2s, the shared L3 or DRAM.
class CpuModel final : public Model {
 public:
  CpuModel(Device device, const CpuChip& chip);

  [[nodiscard]] Cost gemm(const GemmKernel& product, DType dtype) const override;
  [[nodiscard]] Cost attention(const AttentionKernel& kernel, DType dtype) const override;
  [[nodiscard]] Cost grouped_gemm(const GroupedGemmKernel& kernel, DType dtype) const override;
  [[nodiscard]] Cost elementwise(const ElementwiseKernel& sweep, DType dtype) const override;
  [[nodiscard]] LibraryTraits library_traits() const override { return {}; }

 private:
  /// Bytes that pass through L2, L3 and DRAM.
  using Traffic = std::array<double, 3>;

  void add(Traffic& traffic, const TensorTraffic& tensor) const;
  [[nodiscard]] Traffic traffic_of(const Operands& operands) const;
  /// One parallel loop, in which `busy_share` of the cores' time has work.
  [[nodiscard]] Cost loop(double compute_s, const Traffic& traffic, double busy_share) const;
  [[nodiscard]] double vector_s(double instructions, DType dtype) const;

  CpuChip chip_;
  double cores_;
};

}  // namespace ridgebench::analytic
