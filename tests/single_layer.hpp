#pragma once
#include "compiler/workload.hpp"

namespace ridgebench {

inline Workload single_layer(const Layer& layer) {
  return {to_text(layer), {{to_text(layer), layer}}};
}

/// The layer inside a network: after another, before another, or both.
inline Workload in_network(const Layer& layer, bool after = true, bool before = true) {
  Workload workload = single_layer(layer);
  if (after) workload.nodes[0].input_place = Place::between_kernels;
  if (before) workload.nodes[0].output_place = Place::between_kernels;
  return workload;
}

}  // namespace ridgebench
