#pragma once
#include "models/layer.hpp"

namespace ridgebench::cpu {

/// The elementwise part of one direction of a recurrent layer, which follows the GEMMs.
struct Gates {
  Recurrent rnn;
  Count direction = 0;
  const float* from_input = nullptr;  ///< [steps][batch][gates][hidden], with the bias.
  const float* from_state = nullptr;  ///< [batch][gates][hidden]
  float* h = nullptr;                 ///< [batch][state_width]
  float* c = nullptr;                 ///< [batch][hidden]
  float* y = nullptr;                 ///< The layer's output, of both directions.

  /// Advances the state and writes its output, with all threads.
  void apply(Count step) const;
};

}  // namespace ridgebench::cpu
