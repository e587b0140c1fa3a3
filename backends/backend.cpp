#include "backends/backend.hpp"

#include "roofline/energy.hpp"

namespace ridgebench {
namespace {

/// A product large enough to keep any chip busy, whose activations fit the smallest chip's buffer.
constexpr Gemm kBusyLayer{.m = 4096, .n = 2048, .k = 2048};

/// The load under which a predicted device is assumed to draw its busy watts.
Load busy_load(const Backend& backend, const Roofs& roofs) {
  const DType dtype = backend.device().native_dtype;
  const Answer answer = backend.prepare(
      {.kernel = {kBusyLayer, {dtype}}, .impl = backend.implementations(kBusyLayer).front()});
  if (const auto* run = std::get_if<Prediction>(&answer); run != nullptr && run->activity) {
    return {*run->activity, dtype, run->time};
  }
  return {{.macs = roofs.compute.at(dtype).value / 2}, dtype, {1}};
}

}  // namespace

bool Backend::computes_in(DType math) const {
  const auto known = roofs();
  return known ? known->compute.contains(math) : has_arrays(math);
}

const EnergyModel* Backend::energy_model() const {
  std::call_once(energy_model_made_, [&] {
    if (const auto known = roofs(); known && EnergyModel::covers(device_))
      energy_model_ = std::make_shared<EnergyModel>(device_, *known, busy_load(*this, *known));
  });
  return energy_model_.get();
}

bool Backend::takes_operands(const Kernel& kernel) const { return !kernel.mixes_formats(); }

Answer Backend::answer(const Request& request) const {
  const Kernel& kernel = request.kernel;
  if (!has_arrays(kernel.math) && !computes_in(kernel.math))
    return Refusal{concat(device_.name, " has no ", kernel.math)};
  if (!takes_operands(kernel))
    return Refusal{concat(device_.name, " needs every operand in ", kernel.math)};
  return prepare(request);
}

}  // namespace ridgebench
