#include "roofline/advice/candidate.hpp"

#include "roofline/advice/transfers.hpp"
#include "roofline/units.hpp"

namespace ridgebench::advice {

double Candidate::capacity_bytes() const {
  return device.find("memory_gib").value_or(kNever) * kGiB;
}

double element_bytes(DType dtype) { return format_of(dtype).bytes_per_element(); }

double dtype_surcharge_s(const Network& network, const Candidate& candidate, DType dtype) {
  if (held_elements(network) * element_bytes(dtype) > candidate.capacity_bytes()) return kNever;
  double elements = 0;
  for (const NetworkLayer& layer : network.layers)
    elements += real(layer.count) * (layer.from_host.value_or(0) + layer.to_host.value_or(0));
  return elements * host_transfer(candidate, dtype).per_element;
}

}  // namespace ridgebench::advice
