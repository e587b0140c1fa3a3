#pragma once
#include <string>
#include <variant>

#include "backends/backend.hpp"

// The seam behind which oneDNN is optional: the build takes layers.cpp or absent.cpp.
namespace ridgebench::cpu {

using OnednnLayer = std::variant<Gemm, Conv, Recurrent, Attention, Pool, Norm, Eltwise>;

[[nodiscard]] Answer prepare_with_onednn(const OnednnLayer& layer, const Request& request);
[[nodiscard]] std::string onednn_version();

}  // namespace ridgebench::cpu
