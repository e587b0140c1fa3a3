#pragma once
#include <string>
#include <variant>

#include "backends/backend.hpp"

// oneDNN is optional: the build implements this header with layers.cpp or absent.cpp.
namespace ridgebench::cpu {

using OnednnLayer = std::variant<Gemm, Conv, Recurrent, Attention, Moe, Pool, Norm, Eltwise>;

/// Returns a refusal if oneDNN cannot compute in this dtype on this processor.
[[nodiscard]] std::optional<Refusal> onednn_lacks(DType dtype);

/// A 16-bit dtype that the processor lacks is stored as such, and computed in f32.
[[nodiscard]] Answer prepare_with_onednn(const OnednnLayer& layer, const Request& request);

[[nodiscard]] std::string onednn_version();
[[nodiscard]] std::string onednn_isa();

}  // namespace ridgebench::cpu
