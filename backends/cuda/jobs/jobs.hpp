#pragma once
#include "backends/cuda/host/job.hpp"
#include "backends/cuda/implementations.hpp"

// Our own kernels for each kind of layer. A `plan` lays the operands out and adds the job's plans,
// or throws Unsupported.
namespace ridgebench::cuda {

void plan(Job& job, const Gemm& gemm);
void plan(Job& job, const Conv& conv);
void plan(Job& job, const Recurrent& rnn);
void plan(Job& job, const Attention& attention);
void plan(Job& job, const Moe& moe);
void plan(Job& job, const AllReduce& all);
void plan(Job& job, const Pool& pool);
void plan(Job& job, const Norm& norm);
void plan(Job& job, const Eltwise& eltwise);
void plan(Job& job, const Embedding& embedding);
void plan(Job& job, const Stencil& stencil);
void plan(Job& job, const Elastic& layer);

void plan_depthwise(Job& job, const Conv& conv);

/// Applies an activation in place, for a library that cannot fuse it.
void enqueue_activation(const Job& job, void* data, Count bytes, Activation act,
                        cudaStream_t stream);

inline void note_unfused(Job& job, Activation act) {
  ++job.early_roundings;
  job.account.notes.push_back(concat(act, " is a kernel of its own, and is in the time"));
}

/// Throws Unsupported unless this GPU's tensor cores take the job's dtype.
void require_tensor_cores(const Job& job);

[[nodiscard]] inline Axes to_axes(const std::array<Count, 3>& counts) {
  return {to_int(counts[0]), to_int(counts[1]), to_int(counts[2])};
}

/// One member of each of a window's axes.
[[nodiscard]] inline Axes to_axes(const Window& window, Count WindowAxis::* member) {
  return to_axes({window.axes[0].*member, window.axes[1].*member, window.axes[2].*member});
}

[[nodiscard]] inline Raster to_raster(const Axes& size) {
  return {divider(size.z), divider(size.y), divider(size.x)};
}

[[nodiscard]] inline Count volume(const Axes& size) { return product({size.z, size.y, size.x}); }

/// Throws Unsupported unless every coordinate of the padded input fits the kernels' indices.
inline void require_small_coordinates(const Window& window) {
  for (const WindowAxis& axis : window.axes) {
    (void)to_int(product({4, sum({axis.size, axis.pad, std::abs(axis.pad_end), axis.span()})}));
  }
}

}  // namespace ridgebench::cuda
