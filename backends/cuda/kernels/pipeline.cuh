#pragma once
#include "backends/cuda/kernels/tile.cuh"

// The main loop of every matrix product: a ring of slices that cp.async fills ahead of the math.
namespace ridgebench::cuda {

/// Eight threads copy one row of a slice, so each keeps its chunk and takes every kStride-th row.
/// Eight successive threads must write to different banks. Where a row's chunks lie an even number
/// apart, they take four chunks each of two rows.
template <class Shape, int Rows>
struct CopyPattern {
  static constexpr int kStride = Shape::kThreads / kSliceChunks;
  static constexpr int kPasses = Rows / kStride;
  static_assert(Rows % kStride == 0);
  static constexpr int kPaired = Shape::kByColumn ? 2 : 1;

  __device__ static int row() {
    return thread_index() / (kPaired * kSliceChunks) * kPaired + thread_index() % kPaired;
  }
  __device__ static int chunk() { return thread_index() / kPaired % kSliceChunks; }
  __device__ static uint4* target(uint4* rows, int pass) {
    return rows + (row() + pass * kStride) * Shape::kRowStep + chunk() * Shape::kChunkStep;
  }
};

/// Copies slice after slice of a matrix's rows, with zeros past its `rows` and its `depth` chunks.
template <class Shape, int Rows>
class DenseRows {
  using Pattern = CopyPattern<Shape, Rows>;

 public:
  __device__ __forceinline__ DenseRows(const uint4* corner, std::int64_t pitch, int rows, int depth)
      : next_(corner + Pattern::row() * pitch + Pattern::chunk()),
        stride_(Pattern::kStride * pitch),
        rows_left_(rows - Pattern::row()),
        depth_left_(depth - Pattern::chunk()) {}

  __device__ __forceinline__ void copy_slice(uint4* rows) {
    const bool in_depth = inside(depth_left_ > 0);
#pragma unroll
    for (int pass = 0; pass < Pattern::kPasses; ++pass) {
      const bool in_rows = inside(pass * Pattern::kStride < rows_left_);
      copy_async(Pattern::target(rows, pass), next_ + pass * stride_, in_depth && in_rows);
    }
    next_ += kSliceChunks;
    depth_left_ -= kSliceChunks;
  }

 private:
  const uint4* next_;
  std::int64_t stride_;
  int rows_left_;
  int depth_left_;
};

/// Computes A x B^T into `Shape::sums()`, visible to the whole block. On return, earlier async
/// copies are complete too.
template <class Shape, class LeftRows, class RightRows>
__device__ __forceinline__ void multiply_tile(LeftRows& a, RightRows& b, int depth) {
  constexpr int kRing = Shape::kStages * Shape::kSlotChunks;
  // Slices past the end are zeros that read nothing, which spares the loop a tail.
  const auto refill = [&](int slot) {
    a.copy_slice(shared_chunks + slot);
    b.copy_slice(shared_chunks + slot + Shape::kRows * Shape::kRowStep);
    commit_copies();
  };
  int freed = 0;
#pragma unroll 1
  for (; freed < kRing - Shape::kSlotChunks; freed += Shape::kSlotChunks) refill(freed);
  await_copies<Shape::kStages - 2>();
  __syncthreads();

  int current = 0;
  Math<Shape> math(shared_chunks);
#pragma unroll 1
  for (int done = 0; done < depth; done += kSliceChunks) {
    math.consume(shared_chunks + current, [&] { refill(freed); });
    // One barrier both publishes the next slice and frees this one's slot.
    await_copies<Shape::kStages - 2>();
    __syncthreads();
    freed = current;
    current = current + Shape::kSlotChunks == kRing ? 0 : current + Shape::kSlotChunks;
    math.cross_to(shared_chunks + current);
  }

  await_copies<0>();  // A pending zero fill would overwrite the sums.
  __syncthreads();
  math.write_sums();
  __syncthreads();
}

}  // namespace ridgebench::cuda
