#pragma once
#include "backends/backend.hpp"

// Our own OpenMP kernels. `request.threads` is at least 1.
namespace ridgebench::cpu {

[[nodiscard]] Answer prepare_stencil(const Stencil& stencil, const Request& request);
[[nodiscard]] Answer prepare_elastic(const Elastic& layer, const Request& request);
[[nodiscard]] Answer prepare_attention(const Attention& layer, const Request& request);
[[nodiscard]] Answer prepare_embedding(const Embedding& embedding, const Request& request);

}  // namespace ridgebench::cpu
