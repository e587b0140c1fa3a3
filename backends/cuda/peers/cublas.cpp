// Matrix products through cuBLASLt, on the same layouts as our own kernels.
#include <cublasLt.h>

#include "backends/cuda/host/peers.hpp"
#include "backends/cuda/jobs/tiling.hpp"

namespace ridgebench::cuda {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20U;  // What NVIDIA advises for Hopper.
constexpr int kCandidates = 8;

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string text = concat("cuBLAS, while ", action, ": ", cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH ||
      status == CUBLAS_STATUS_ALLOC_FAILED) {
    throw Unsupported(text);
  }
  throw std::runtime_error(text);
}

using Layout = Handle<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

cudaDataType_t data_type(DType dtype) {
  return std::array{CUDA_R_64F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF,
                    CUDA_R_8I}[static_cast<std::size_t>(dtype)];
}

/// cuBLAS is column-major, so our rows are its columns. A shared operand has only one matrix.
Layout make_layout(const Job& job, cudaDataType_t type, Count rows, Count width, Count batch,
                   bool shared) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, type, width, rows, job.padded(width)),
        "describing a matrix");
  Layout owner(layout);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    check(cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof(value)),
          "describing a batch");
  };
  set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, std::int32_t{to_int(batch)});
  set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
      std::int64_t{shared ? 0 : rows * job.padded(width)});
  return owner;
}

/// The transposed weights, each product's with rows of zeros up to `columns`.
Rows weight_rows(const Gemm& gemm, Count batch, Count columns) {
  Rows rows = transposed(batch, gemm.k, gemm.n);
  rows.count = batch * columns;
  rows.first = [n = gemm.n, columns, first = rows.first](Count row) {
    return row % columns < n ? first(row / columns * n + row % columns) : Rows::kZeros;
  };
  return rows;
}

/// A GEMM in cuBLAS's column-major terms: out^T = weights x input^T, with the weights transposed.
/// Every dtype's fastest kernels take this TN form.
///
/// With plain layouts, int8 needs n and k in multiples of 4, and has no epilogue. An int8 output
/// could saturate before the bias is added, so with a bias the output is int32.
class LtMatmul {
 public:
  LtMatmul(Job& job, const Gemm& gemm) : job_(job) {
    const bool integer = job.dtype() == DType::int8;
    const Count batch = gemm.shared == Shared::b ? 1 : gemm.batch;
    const Count m = gemm.m * gemm.batch / batch;
    const Count n = integer ? round_up(gemm.n, 4) : gemm.n;
    const Count k = job.padded(gemm.k);
    const bool shared_input = gemm.shared == Shared::a;
    cublasLtHandle_t library = nullptr;
    check(cublasLtCreate(&library), "starting");
    library_.reset(library);

    weights_ = job.weights(operand::kWeights, weight_rows(gemm, batch, n));
    input_ = job.input(operand::kInput, {(shared_input ? 1 : batch) * m, gemm.k});
    output_ = {job.output({batch * m, gemm.n}), job.bytes({batch * m, gemm.n})};
    workspace_ = job.scratch(kWorkspaceBytes);
    if (integer && gemm.bias) prepare_requantising(gemm, batch * m);

    const cudaDataType_t type = data_type(job.dtype());
    weight_layout_ = make_layout(job, type, n, k, batch, false);
    input_layout_ = make_layout(job, type, m, k, batch, shared_input);
    output_layout_ = make_layout(job, requantising_ ? CUDA_R_32I : type, m, n, batch, false);
    describe(gemm);
  }

  [[nodiscard]] std::vector<cublasLtMatmulHeuristicResult_t> candidates() const {
    cublasLtMatmulPreference_t preference = nullptr;
    check(cublasLtMatmulPreferenceCreate(&preference), "stating preferences");
    const Handle<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(preference);
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof(value)),
            "stating preferences");
    };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{kWorkspaceBytes});
    // The other schemes round split-K partial sums to the output's dtype.
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});

    std::vector<cublasLtMatmulHeuristicResult_t> found(kCandidates);
    int count = 0;
    check(cublasLtMatmulAlgoGetHeuristic(library_.get(), operation_.get(), weight_layout_.get(),
                                         input_layout_.get(), output_layout_.get(),
                                         output_layout_.get(), preference, kCandidates,
                                         found.data(), &count),
          "choosing algorithms");
    found.resize(count);
    std::erase_if(found, [](const auto& result) { return result.state != CUBLAS_STATUS_SUCCESS; });
    return found;
  }

  void enqueue(const cublasLtMatmulAlgo_t& algorithm, cudaStream_t stream, Count copy) const {
    constexpr double kOne = 1;
    constexpr std::int32_t kIntegerOne = 1;
    constexpr double kZero = 0;  // Zero as a float and as an integer too.
    const void* alpha = job_.dtype() == DType::f64 ? static_cast<const void*>(&kOne) : &scale_;
    if (requantising_) alpha = &kIntegerOne;
    void* out = requantising_ ? requantising_->partials : output_.data;
    check(cublasLtMatmul(library_.get(), operation_.get(), alpha, weights_.copy(copy),
                         weight_layout_.get(), input_, input_layout_.get(), &kZero, out,
                         output_layout_.get(), out, output_layout_.get(), &algorithm, workspace_,
                         kWorkspaceBytes, stream),
          "multiplying");
    if (requantising_) {
      enqueue_requantising(*requantising_, stream);
    } else if (unfused_ != Activation::none) {
      enqueue_activation(job_, output_.data, output_.bytes, unfused_, stream);
    }
  }

 private:
  void prepare_requantising(const Gemm& gemm, Count rows) {
    GemmArgs& args = requantising_.emplace(dense_gemm(job_, 1, rows, gemm.n, gemm.k));
    args.partials = job_.scratch(product({output_.bytes, sizeof(std::int32_t)}));
    args.out = output_.data;
    args.bias = job_.reals(operand::kBias, {1, gemm.n});
    args.epilogue = job_.epilogue(gemm.act);
    job_.account.notes.emplace_back(
        "cuBLAS has no int8 epilogue: a kernel of its own finishes the sums, and is in the time");
  }

  void describe(const Gemm& gemm) {
    const DType dtype = job_.dtype();
    const auto compute = dtype == DType::f64    ? CUBLAS_COMPUTE_64F
                         : dtype == DType::int8 ? CUBLAS_COMPUTE_32I
                                                : CUBLAS_COMPUTE_32F;
    cublasLtMatmulDesc_t operation = nullptr;
    check(cublasLtMatmulDescCreate(&operation, compute,
                                   requantising_ ? CUDA_R_32I : data_type(job_.real_dtype())),
          "describing a product");
    operation_.reset(operation);
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      check(cublasLtMatmulDescSetAttribute(operation, attribute, static_cast<const void*>(&value),
                                           sizeof(value)),
            "describing a product");
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, std::int32_t{CUBLAS_OP_T});
    if (requantising_) return;

    const GpuEpilogue epilogue = job_.epilogue(gemm.act);
    scale_ = epilogue.scale * epilogue.out_scale;
    if (gemm.bias) {
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, job_.input(operand::kBias, {1, gemm.n}));
      ++job_.early_roundings;  // Some of its kernels round a sum before they add the bias.
    }
    // cuBLAS's GELU is the tanh approximation, so only ReLU is fused.
    const bool relu = gemm.act == Activation::relu && dtype != DType::int8;
    const auto with_bias = relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    const auto without = relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, std::uint32_t{gemm.bias ? with_bias : without});
    if (!relu) unfused_ = gemm.act;
    if (unfused_ != Activation::none) note_unfused(job_, unfused_);
  }

  Job& job_;
  Handle<cublasLtHandle_t, cublasLtDestroy> library_;
  Handle<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
  Layout weight_layout_;
  Layout input_layout_;
  Layout output_layout_;
  Weights weights_;
  const void* input_ = nullptr;
  Region output_;
  void* workspace_ = nullptr;
  float scale_ = 1;
  Activation unfused_ = Activation::none;
  std::optional<GemmArgs> requantising_;
};

void plan_product(Job& job) {
  const auto product = std::make_shared<LtMatmul>(job, std::get<Gemm>(job.problem().layer()));
  for (const auto& candidate : product->candidates()) {
    job.plans.push_back(
        {concat("heuristic", job.plans.size()),
         [=](cudaStream_t stream, Count copy) { product->enqueue(candidate.algo, stream, copy); }});
  }
  if (job.plans.empty())
    throw Unsupported(concat("cuBLAS has no algorithm for it in ", job.dtype()));
}

std::string version() {
  const std::size_t number = cublasLtGetVersion();
  return concat(number / 10000, '.', number / 100 % 100, '.', number % 100);
}

}  // namespace

extern "C" const Peer ridgebench_cuda_peer{plan_product, version};

}  // namespace ridgebench::cuda
