#include "backends/cpu/onednn/layers.hpp"

namespace ridgebench::cpu {

Answer prepare_with_onednn(const OnednnLayer& /*layer*/, const Request& /*request*/) {
  return Refusal{
      "this build has no oneDNN; install ridgebench with pip on x86-64 Linux, or build it with "
      "DNNL_ROOT set to a oneDNN 3.x"};
}

std::string onednn_version() { return "absent"; }

}  // namespace ridgebench::cpu
