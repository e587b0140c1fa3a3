#pragma once
#include "backends/cpu/onednn/pipeline.hpp"

namespace ridgebench::cpu {

/// What a product reads and writes. The output is in the pipeline's type, or in f32.
struct GemmOperands {
  dnnl::memory input;
  double input_quantum = 1;
  Pipeline::Slice weights{operand::kWeights};
  Pipeline::Slice bias{operand::kBias};
  dnnl::memory output;
  double output_quantum = 1;
  /// Present if `output` holds a residual, which the product adds to.
  std::optional<double> residual_quantum{};
};

/// With one right operand for the whole batch, the batch is just more rows.
[[nodiscard]] inline bool is_one_product(const Gemm& gemm) {
  return gemm.batch == 1 || gemm.shared == Shared::b;
}

/// A gemm on row-major operands, in the form that the pipeline's plan names. Only a matmul can do
/// more than one product.
[[nodiscard]] Pipeline::Stage bind_gemm(Gemm gemm, const GemmOperands& operands,
                                        Pipeline& pipeline);

}  // namespace ridgebench::cpu
