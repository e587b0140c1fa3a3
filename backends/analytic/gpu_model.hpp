#pragma once
#include "backends/analytic/chips.hpp"
#include "backends/analytic/model.hpp"
#include "roofline/overlap.hpp"

namespace ridgebench::analytic {

/// Kernels of whole tiles in whole waves, fed from L2 or DRAM, each with a launch cost.
class GpuModel final : public Model {
 public:
  GpuModel(Device device, const GpuChip& gpu);

  [[nodiscard]] Cost gemm(const GemmKernel& product, DType dtype) const override;
  [[nodiscard]] Cost attention(const AttentionKernel& kernel, DType dtype) const override;
  [[nodiscard]] Cost grouped_gemm(const GroupedGemmKernel& kernel, DType dtype) const override;
  [[nodiscard]] Cost elementwise(const ElementwiseKernel& sweep, DType dtype) const override;
  [[nodiscard]] LibraryTraits library_traits() const override { return library_; }

 private:
  class TileSearch;

  static constexpr double kWarpTileSide = 64;

  /// The share of a tensor that L2 does not hold.
  [[nodiscard]] double missing(const TensorTraffic& tensor) const;
  [[nodiscard]] double dram_bytes(const Operands& operands) const;
  [[nodiscard]] double start_s(const Operands& operands) const;
  [[nodiscard]] double l2_s(double bytes) const { return bytes / levels().front().bandwidth.value; }
  [[nodiscard]] double dram_s(double bytes, double efficiency) const {
    return bytes / (levels().back().bandwidth.value * efficiency);
  }
  [[nodiscard]] double vector_s(double instructions, DType dtype) const;
  [[nodiscard]] bool on_tensor_cores(DType dtype) const;
  [[nodiscard]] double sm_macs_per_s(DType dtype, double tensor_efficiency) const;
  /// One SM's time for each weight that is stored narrower than the arithmetic; else 0.
  [[nodiscard]] double widen_s(const Widths& widths, DType dtype) const;
  [[nodiscard]] double cycles_s(double cycles) const { return cycles / (chip_.clock_mhz * 1e6); }

  GpuChip chip_;
  LibraryTraits library_;
  double sms_;
  double shared_bytes_;
  double usable_l2_bytes_;
  double l2_latency_s_;
  double dram_latency_s_;
};

}  // namespace ridgebench::analytic
