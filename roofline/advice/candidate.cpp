#include "roofline/advice/candidate.hpp"

#include "roofline/advice/transfers.hpp"
#include "roofline/units.hpp"

namespace ridgebench::advice {

double Candidate::capacity_bytes() const {
  return device.find("memory_gib").value_or(kNever) * kGiB;
}

double element_bytes(DType dtype) { return format_of(dtype).bytes_per_element(); }

double dtype_surcharge_s(const Network& network, const Candidate& candidate,
                         std::span<const Precision> precisions) {
  if (memory_use(network.memory, precisions).peak() > candidate.capacity_bytes()) return kNever;
  double seconds = 0;
  for (std::size_t i = 0; i < precisions.size(); ++i) {
    const double each = host_transfer(candidate, precisions[i].activations).per_element;
    for (const auto& copy : {network.layers[i].from_host, network.layers[i].to_host}) {
      if (copy) seconds += real(copy->times) * copy->elements * each;
    }
  }
  return seconds;
}

}  // namespace ridgebench::advice
