#pragma once
#include <string>
#include <vector>

#include "models/layer.hpp"

// What `--impl` can name. A build or a machine without CUDA knows the names too.
namespace ridgebench::cuda {

namespace impl {
inline constexpr const char* kWmma = "wmma";
inline constexpr const char* kHalfSums = "wmma-f16acc";
inline constexpr const char* kSimt = "simt";  // No tensor cores.
inline constexpr const char* kCublas = "cublas";
inline constexpr const char* kCudnn = "cudnn";
}  // namespace impl

/// One filter for each channel: nothing for a matrix product to share.
[[nodiscard]] inline bool is_depthwise(const Conv& conv) {
  return conv.groups > 1 && conv.groups == conv.in && conv.groups == conv.out && !conv.transposed;
}

[[nodiscard]] inline std::vector<std::string> implementations_of(const Layer& layer) {
  using namespace impl;
  using Names = std::vector<std::string>;
  return std::visit(Overloaded{
                        [](const Gemm&) { return Names{kWmma, kSimt, kHalfSums, kCublas}; },
                        [](const Conv& conv) {
                          if (is_depthwise(conv)) return Names{kSimt, kCudnn};
                          return Names{kWmma, kSimt, kHalfSums, kCudnn};
                        },
                        [](const Recurrent&) { return Names{kWmma, kSimt, kCudnn}; },
                        [](const Attention&) { return Names{kWmma, kSimt}; },
                        [](const Stencil&) { return Names{kSimt, kWmma}; },
                        [](const auto&) { return Names{kSimt}; },
                    },
                    layer);
}

}  // namespace ridgebench::cuda
