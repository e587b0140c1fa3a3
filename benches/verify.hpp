#pragma once
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.hpp"

namespace ridgebench {

/// Small layers of every kind that catch edge faults: sizes of 1, primes, one past a tile.
[[nodiscard]] const std::vector<Layer>& awkward_layers();

struct Verification {
  std::string device;
  std::string layer;
  DType dtype = DType::f32;
  std::string impl;
  Status status = Status::ok;
  std::optional<std::string> reason = std::nullopt;
  Count outputs = 0;  ///< How many were compared.
};

/// Compares every output with the reference, for each plan of each of the back end's
/// implementations. A model that computes no values is `unsupported`.
[[nodiscard]] std::vector<Verification> verify(const Backend& backend, const Layer& layer,
                                               DType dtype, int threads = 0);

}  // namespace ridgebench
