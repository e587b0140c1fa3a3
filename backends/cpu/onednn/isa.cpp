#include "backends/cpu/onednn/isa.hpp"

#include <cstdlib>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace ridgebench::cpu {
namespace {

/// Setting oneDNN's maximum ISA enables that ISA, but disables any that it does not include.
void enable_newest_isa() {
#ifdef __x86_64__
  // From this minor version on, oneDNN enables both, and a limit would only hide newer ISAs.
  constexpr int kFirstMinorWithBoth = 8;
  const bool limited =
      std::getenv("ONEDNN_MAX_CPU_ISA") != nullptr || std::getenv("DNNL_MAX_CPU_ISA") != nullptr;
  if (limited || dnnl::version()->minor >= kFirstMinorWithBoth) return;

  // CPUID leaf 7, subleaf 1, which g++ 12 does not name.
  constexpr unsigned kAmxFp16InEax = 1U << 21U;
  constexpr unsigned kVnniInt8AndNeConvertInEdx = 3U << 4U;
  unsigned eax = 0;
  unsigned edx = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 1, &eax, &unused, &unused, &edx);
  // Setting fails only if the program has used this oneDNN before, and its choice then stands.
  if (__builtin_cpu_supports("avx512f")) {
    if ((eax & kAmxFp16InEax) != 0) dnnl_set_max_cpu_isa(dnnl_cpu_isa_avx512_core_amx_fp16);
  } else if ((edx & kVnniInt8AndNeConvertInEdx) == kVnniInt8AndNeConvertInEdx) {
    dnnl_set_max_cpu_isa(dnnl_cpu_isa_avx2_vnni_2);
  }
#endif
}

}  // namespace

dnnl::cpu_isa effective_isa() {
  static const dnnl::cpu_isa isa = [] {
    enable_newest_isa();
    return dnnl::get_effective_cpu_isa();
  }();
  return isa;
}

}  // namespace ridgebench::cpu
