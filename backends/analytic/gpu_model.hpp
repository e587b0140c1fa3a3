#pragma once
#include "backends/analytic/chips.hpp"
#include "backends/analytic/model.hpp"

namespace ridgebench::analytic {

/// Kernels of whole tiles in whole waves, fed from L2 or DRAM, each with a launch cost.
class GpuModel final : public Model {
 public:
  GpuModel(Device device, const GpuChip& gpu);

  [[nodiscard]] Cost gemm(const GemmKernel& product, DType dtype) const override;
  [[nodiscard]] Cost elementwise(const ElementwiseKernel& sweep, DType dtype) const override;
  [[nodiscard]] LibraryTraits library_traits() const override { return library_; }

 private:
  class TileSearch;

  /// The share of a tensor that L2 does not hold.
  [[nodiscard]] double missing(const TensorTraffic& tensor) const;
  [[nodiscard]] double dram_bytes(const Operands& operands) const;
  [[nodiscard]] double start_s(const Operands& operands) const;
  [[nodiscard]] double memory_s(double l2_bytes, double dram_bytes) const;
  [[nodiscard]] double vector_s(double instructions, DType dtype) const;
  /// The time of two things that run at once, and get in each other's way when both are busy.
  [[nodiscard]] double overlapped(double one, double other) const;

  GpuChip chip_;
  LibraryTraits library_;
  double sms_;
  double shared_bytes_;
  double sm_read_bytes_per_s_;
  double sm_write_bytes_per_s_;
  double usable_l2_bytes_;
  double l2_latency_s_;
  double dram_latency_s_;
};

}  // namespace ridgebench::analytic
