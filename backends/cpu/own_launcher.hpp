#pragma once
#include "backends/cpu/host_launcher.hpp"
#include "backends/cpu/simd.hpp"
#include "backends/memory_limits.hpp"

namespace ridgebench::cpu {

/// A launcher of one of our own kernels.
class OwnLauncher : public HostLauncher {
 public:
  using HostLauncher::HostLauncher;
  void evict_weights() override {}
  [[nodiscard]] Account account() const override { return {concat("openmp:", simd_name())}; }
};

/// Makes `Kernel<float>` or `Kernel<double>`, unless its static `bytes` is more than there is.
template <template <class> class Kernel, class Kind>
Answer make_own_launcher(const Kind& layer, const Request& request) {
  const auto make = [&]<class T>(T /*tag*/) -> Answer {
    if (auto refusal = refuse_if_too_large(Kernel<T>::bytes(layer, request))) return *refusal;
    return std::make_unique<Kernel<T>>(layer, request);
  };
  const DType dtype = request.problem.dtype();
  if (dtype == DType::f32) return make(float{});
  if (dtype == DType::f64) return make(double{});
  return Refusal{concat("the CPU's ", kind_of(layer), " kernel takes f32 or f64, not ", dtype)};
}

}  // namespace ridgebench::cpu
