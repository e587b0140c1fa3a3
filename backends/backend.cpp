#include "backends/backend.hpp"

namespace ridgebench {

bool Backend::computes_in(DType math) const {
  const auto known = roofs();
  return known ? known->compute.contains(math) : has_arrays(math);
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
