#include "backends/cuda/peers/cudnn.hpp"

#include "backends/cuda/host/peers.hpp"

static_assert(CUDNN_MAJOR >= 9, "the cuDNN peer needs version 9");

namespace ridgebench::cuda::cudnn {

void check(cudnnStatus_t status, const char* action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const std::string text = concat("cuDNN, while ", action, ": ", cudnnGetErrorString(status));
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    throw Unsupported(text);
  }
  throw std::runtime_error(text);
}

cudnnDataType_t data_type(DType dtype) {
  return std::array{CUDNN_DATA_DOUBLE, CUDNN_DATA_FLOAT, CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16,
                    CUDNN_DATA_INT8}[static_cast<std::size_t>(dtype)];
}

cudnnMathType_t math_type(DType dtype) {
  if (dtype == DType::f64) return CUDNN_DEFAULT_MATH;
  return dtype == DType::f32 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH;
}

void AcceptedPlans::add(const std::string& name,
                        const std::function<decltype(LaunchPlan::enqueue)()>& prepare) {
  try {
    job_.plans.push_back({name, prepare()});
  } catch (const std::runtime_error& error) {
    if (!first_error_) first_error_ = std::current_exception();
    if (dynamic_cast<const Unsupported*>(&error) == nullptr) {
      job_.account.notes.push_back(concat(name, " was left out: ", error.what()));
    }
  }
}

void AcceptedPlans::close() const {
  if (job_.plans.empty()) std::rethrow_exception(first_error_);
  job_.restore();
}

namespace {

void plan_layer(Job& job) {
  const Layer& layer = job.problem().layer();
  if (const auto* conv = std::get_if<Conv>(&layer)) return plan_conv(job, *conv);
  plan_recurrent(job, std::get<Recurrent>(layer));
}

std::string version() {
  const std::size_t number = cudnnGetVersion();
  return concat(number / 10000, '.', number / 100 % 100, '.', number % 100);
}

}  // namespace

extern "C" const Peer ridgebench_cuda_peer{plan_layer, version};

}  // namespace ridgebench::cuda::cudnn
