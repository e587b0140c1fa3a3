#pragma once
#include "backends/cuda/kernels/kernel.hpp"

namespace ridgebench::cuda {

/// A block's tile: samples by columns. Its columns are all the gates of kStepColumns / gates hidden
/// units, gate after gate, so that it can finish those units by itself.
inline constexpr int kStepRows = 32;
inline constexpr int kStepColumns = 64;

/// One time step in every direction: the recurrent product and the gates, in one kernel.
struct StepArgs {
  int gates = 0;  ///< 4 for an LSTM, 3 for a GRU, 1 for a plain cell.
  int batch = 0;
  int hidden = 0;
  int directions = 1;
  int steps = 0;
  int step = 0;
  int tiles = 0;        ///< Column tiles per direction.
  int depth = 0;        ///< Chunks of the state that the weights multiply.
  int state_pitch = 0;  ///< Chunks.
  int out_pitch = 0;    ///< Elements.

  const void* weights = nullptr;    ///< [directions][tiles x kStepColumns][depth]
  const void* bias = nullptr;       ///< Reals, [directions][tiles x kStepColumns].
  const void* projected = nullptr;  ///< Reals, [steps][batch] rows like `bias`; null without input.
  const void* state = nullptr;      ///< [directions][batch][state_pitch]
  void* next_state = nullptr;
  void* cells = nullptr;  ///< An LSTM's c: reals, [directions][batch][hidden].
  void* out = nullptr;

  float projected_scale = 1;
  float product_scale = 1;
  float state_quantum = 1;
};

/// It needs a block for each direction, tile and kStepRows samples.
[[nodiscard]] GpuKernel<StepArgs> step_kernel(Element element);

}  // namespace ridgebench::cuda
