#pragma once
#include <dnnl.hpp>

namespace ridgebench::cpu {

/// The widest instruction set that oneDNN may use. Call it before any other oneDNN function: the
/// first call enables the ISAs that the processor has but an older oneDNN leaves off.
dnnl::cpu_isa effective_isa();

[[nodiscard]] inline bool has_isa(dnnl::cpu_isa isa) {
  const auto bits = static_cast<unsigned>(isa);
  return (static_cast<unsigned>(effective_isa()) & bits) == bits;
}

[[nodiscard]] inline bool has_vnni() {
  return has_isa(dnnl::cpu_isa::avx2_vnni) || has_isa(dnnl::cpu_isa::avx512_core_vnni);
}

}  // namespace ridgebench::cpu
