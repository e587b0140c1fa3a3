#pragma once
#include "backends/cuda/kernels/grids.hpp"
#include "backends/cuda/kernels/values.cuh"

// What the kernels that march along z have in common.
namespace ridgebench::cuda {

/// The cells that one block computes.
struct Column {
  int chunk;
  int row;
  int first_plane;
  int end_plane;
};

__device__ __forceinline__ Column block_column(const GridSweep& sweep, int tile_chunks,
                                               int tile_rows) {
  const int across = (sweep.pitch - 1) / tile_chunks + 1;
  const int down = (sweep.size.y - 1) / tile_rows + 1;
  const int first = block_index() / (across * down) * sweep.run;
  return {block_index() % across * tile_chunks, block_index() / across % down * tile_rows, first,
          min(first + sweep.run, sweep.size.z)};
}

__device__ __forceinline__ std::int64_t chunk_index(const GridSweep& sweep, int z, int y,
                                                    int chunk) {
  return (std::int64_t{z} * sweep.size.y + y) * sweep.pitch + chunk;
}

__device__ __forceinline__ bool in_plane(const GridSweep& sweep, int y, int chunk) {
  const bool in_y = inside(in_range(y, sweep.size.y));
  return inside(in_range(chunk, sweep.pitch)) && in_y;
}

/// Keeps the padding of a row at zero, since it serves as halo.
template <class T>
__device__ __forceinline__ void store_cells(uint4* to, Values<T> values, const GridSweep& sweep,
                                            int chunk) {
#pragma unroll
  for (int i = 0; i < kLanes<T>; ++i) {
    if (!inside(chunk * kLanes<T> + i < sweep.size.x)) values.lane[i] = 0;
  }
  store(to, values);
}

/// The wave form's other inputs for one chunk. They are read early, and stay packed until used.
struct WaveChunks {
  uint4 now;
  uint4 before;
  uint4 medium;

  __device__ __forceinline__ void read(const StencilFields& fields, std::int64_t index) {
    now = chunks(fields.in)[index];
    before = chunks(fields.out)[index];
    medium = chunks(fields.medium)[index];
  }

  template <class T>
  __device__ __forceinline__ void step(Values<T>& sums) const {
    const Values<T> u = load<T>(&now);
    const Values<T> old = load<T>(&before);
    const Values<T> m = load<T>(&medium);
#pragma unroll
    for (int i = 0; i < kLanes<T>; ++i) {
      sums.lane[i] = 2 * u.lane[i] - old.lane[i] + m.lane[i] * sums.lane[i];
    }
  }
};

/// Copies a block's tile of a plane, with its halo, to shared memory. Outside the grid are zeros.
template <class T, int Chunks, int Rows, int Halo, int Threads>
class PlaneTile {
 public:
  static constexpr int kHaloChunks = (Halo + kLanes<T> - 1) / kLanes<T>;
  static constexpr int kPitch = Chunks + 2 * kHaloChunks;
  static constexpr int kChunks = kPitch * (Rows + 2 * Halo);

  /// A chunk's cells with those of its halo along x; `at(i)` is cell i of the chunk itself.
  struct Line {
    Values<T> parts[2 * kHaloChunks + 1];

    __device__ __forceinline__ explicit Line(const uint4* centre) {
#pragma unroll
      for (int i = 0; i <= 2 * kHaloChunks; ++i) parts[i] = load<T>(centre + i - kHaloChunks);
    }
    __device__ __forceinline__ Real<T> at(int i) const {
      const int cell = i + kHaloChunks * kLanes<T>;
      return parts[cell / kLanes<T>].lane[cell % kLanes<T>];
    }
  };

  __device__ __forceinline__ PlaneTile(const GridSweep& sweep, const Column& column) {
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      const int i = thread_index() + pass * Threads;
      const int y = column.row + i / kPitch - Halo;
      const int chunk = column.chunk + i % kPitch - kHaloChunks;
      sources_[pass] = in_plane(sweep, y, chunk) ? y * sweep.pitch + chunk : kOutside;
    }
  }

  __device__ __forceinline__ void copy(uint4* tile, const uint4* plane) const {
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      const int i = thread_index() + pass * Threads;
      if (inside(i < kChunks))
        copy_async(tile + i, plane + sources_[pass], sources_[pass] != kOutside);
    }
  }

  /// The offset of a chunk, whose row and column do not count the halo.
  __device__ static int offset(int row, int chunk) {
    return (row + Halo) * kPitch + chunk + kHaloChunks;
  }

 private:
  static constexpr int kPasses = (kChunks + Threads - 1) / Threads;
  static constexpr int kOutside = -(1 << 30);
  int sources_[kPasses];
};

/// Calls `pick` for a floating-point element; int8 gets no kernel.
template <class Result, class Pick>
Result with_float_type(Element element, Pick pick) {
  return with_type(element, [&]<class T>(T tag) {
    if constexpr (std::is_same_v<T, Int8>) {
      return Result{};
    } else {
      return Result{pick(tag)};
    }
  });
}

}  // namespace ridgebench::cuda
