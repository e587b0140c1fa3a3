#pragma once
#include <cudnn.h>

#include "backends/cuda/jobs/jobs.hpp"

namespace ridgebench::cuda::cudnn {

/// Throws Unsupported if cuDNN turns the job down, and std::runtime_error for any other error.
void check(cudnnStatus_t status, const char* action);

/// Owns what `Create` makes.
template <class Pointer, cudnnStatus_t (*Create)(Pointer*), cudnnStatus_t (*Destroy)(Pointer)>
class Object {
 public:
  Object() {
    Pointer pointer = nullptr;
    check(Create(&pointer), "creating an object");
    handle_.reset(pointer);
  }
  [[nodiscard]] Pointer get() const { return handle_.get(); }

 private:
  Handle<Pointer, Destroy> handle_;
};

using Library = Object<cudnnHandle_t, cudnnCreate, cudnnDestroy>;
using TensorDescriptor =
    Object<cudnnTensorDescriptor_t, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>;

[[nodiscard]] cudnnDataType_t data_type(DType dtype);

/// Tensor cores for the narrow dtypes. For f32 it rules out TF32, which keeps only 11 bits.
[[nodiscard]] cudnnMathType_t math_type(DType dtype);

/// Collects the plans that cuDNN accepts. Any error drops a plan, since the status for an
/// unsupported one differs by version.
class AcceptedPlans {
 public:
  explicit AcceptedPlans(Job& job) : job_(job) {}

  /// `prepare` returns the plan's `enqueue`, having called it once.
  void add(const std::string& name, const std::function<decltype(LaunchPlan::enqueue)()>& prepare);

  /// Undoes the trial calls. If no plan was accepted, it throws the first error.
  void close() const;

 private:
  Job& job_;
  std::exception_ptr first_error_;
};

void plan_conv(Job& job, const Conv& conv);
void plan_recurrent(Job& job, const Recurrent& rnn);

}  // namespace ridgebench::cuda::cudnn
