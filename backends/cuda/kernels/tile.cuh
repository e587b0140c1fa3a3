#pragma once
#include "backends/cuda/kernels/values.cuh"

// A block's tile of a matrix product, and the two ways to multiply it. Both operands have the depth
// as their fast axis: A is [m][k], B is [n][k].
namespace ridgebench::cuda {

/// A slice takes 128 bytes of each row: one cache line, and one barrier for four MMA steps of f16.
inline constexpr int kSliceChunks = 8;

template <class T, class Sum, int Rows, int Columns, int WarpRows, int WarpColumns, int Stages = 3>
struct Tile {
  using Stored = T;
  using Accumulator = Sum;
  static constexpr int kRows = Rows;
  static constexpr int kColumns = Columns;
  static constexpr int kWarpRows = WarpRows;
  static constexpr int kWarpColumns = WarpColumns;
  static constexpr int kWarpsAcross = Columns / WarpColumns;
  static constexpr int kThreads = Rows / WarpRows * kWarpsAcross * kWarp;
  static constexpr int kStages = Stages;

  // A slot holds A's rows and then B's. One chunk of padding puts eight successive rows in
  // different banks. An int8 fragment is only one chunk deep, so there every other one would miss
  // WMMA's 32-byte alignment: int8 keeps each column of chunks together instead, and an even
  // number of chunks apart.
  static constexpr bool kByColumn = sizeof(T) == 1;
  static constexpr int kRowStep = kByColumn ? 1 : kSliceChunks + 1;
  static constexpr int kChunkStep = kByColumn ? Rows + Columns + 2 : 1;
  static constexpr int kSlotChunks =
      kByColumn ? kSliceChunks * kChunkStep : (Rows + Columns) * kRowStep;
  static constexpr int kSharedBytes = Stages * kSlotChunks * kChunkBytes;

  /// The pitch of the finished sums, which reuse the ring. Fragments are stored by 4 rows of 32
  /// bytes, or 8 of 16 in f16, which the padding puts in different banks.
  static constexpr int kSumPitch = Columns + 8;

  static_assert(Rows % WarpRows == 0 && Columns % WarpColumns == 0 && Stages >= 3);
  static_assert(sizeof(Sum) * Rows * kSumPitch <= kSharedBytes);

  __device__ static int warp_row() { return thread_index() / kWarp / kWarpsAcross * WarpRows; }
  __device__ static int warp_column() {
    return thread_index() / kWarp % kWarpsAcross * WarpColumns;
  }
  __device__ static Sum* sums() { return reinterpret_cast<Sum*>(shared_chunks); }
};

inline constexpr int kFragment = 16;

template <class Use, class T, class Layout = void>
using Fragment = nvcuda::wmma::fragment<Use, kFragment, kFragment, kFragment, T, Layout>;
template <class T>
using LeftFragment = Fragment<nvcuda::wmma::matrix_a, T, nvcuda::wmma::row_major>;
template <class T, class Layout = nvcuda::wmma::col_major>
using RightFragment = Fragment<nvcuda::wmma::matrix_b, T, Layout>;
template <class Sum>
using SumFragment = Fragment<nvcuda::wmma::accumulator, Sum>;

/// Tensor cores. Fragments are loaded one step ahead, also across the barrier between slices, so
/// that shared memory's latency hides behind the MMAs of the step before.
template <class Shape>
class WarpMath {
  using T = Shape::Stored;
  using Sum = Shape::Accumulator;
  static constexpr int kDown = Shape::kWarpRows / kFragment;
  static constexpr int kAcross = Shape::kWarpColumns / kFragment;
  static constexpr int kStepChunks = kFragment / kLanes<T>;
  static constexpr int kSteps = kSliceChunks / kStepChunks;

 public:
  __device__ __forceinline__ explicit WarpMath(const uint4* first_slot) {
#pragma unroll
    for (int i = 0; i < kDown * kAcross; ++i) nvcuda::wmma::fill_fragment(sums_[i], Sum{});
    fetch(first_slot, 0);
  }

  /// Does all the work that reads this slice's slot. No load can be moved ahead of the copies that
  /// `refill` starts, so the next fragments are loaded first.
  template <class Refill>
  __device__ __forceinline__ void consume(const uint4* slot, Refill refill) {
#pragma unroll
    for (int step = 0; step < kSteps - 1; ++step) {
      fetch(slot, step + 1);
      if (step == 0) refill();
      multiply(step);
    }
  }

  __device__ __forceinline__ void cross_to(const uint4* next_slot) {
    fetch(next_slot, 0);
    multiply(kSteps - 1);
  }

  __device__ __forceinline__ void write_sums() const {
    Sum* corner = Shape::sums() + Shape::warp_row() * Shape::kSumPitch + Shape::warp_column();
#pragma unroll
    for (int i = 0; i < kDown * kAcross; ++i) {
      nvcuda::wmma::store_matrix_sync(
          corner + (i / kAcross * Shape::kSumPitch + i % kAcross) * kFragment, sums_[i],
          Shape::kSumPitch, nvcuda::wmma::mem_row_major);
    }
  }

 private:
  __device__ __forceinline__ void fetch(const uint4* slot, int step) {
    constexpr int kPitch = Shape::kRowStep * kLanes<T>;
    const T* depth = reinterpret_cast<const T*>(slot + step * kStepChunks * Shape::kChunkStep);
    const T* a = depth + Shape::warp_row() * kPitch;
    const T* b = depth + (Shape::kRows + Shape::warp_column()) * kPitch;
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
      load_operand(a_[step % 2][i], a + i * kFragment * kPitch, kPitch);
    }
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
      load_operand(b_[step % 2][j], b + j * kFragment * kPitch, kPitch);
    }
  }

  __device__ __forceinline__ void multiply(int step) {
#pragma unroll
    for (int i = 0; i < kDown * kAcross; ++i) {
      nvcuda::wmma::mma_sync(sums_[i], a_[step % 2][i / kAcross], b_[step % 2][i % kAcross],
                             sums_[i]);
    }
  }

  LeftFragment<T> a_[2][kDown];
  RightFragment<T> b_[2][kAcross];
  SumFragment<Sum> sums_[kDown * kAcross];
};

/// Plain FMAs. A warp's lanes form 4 rows of 8, and each takes every 4th row and 8th column, so
/// that a read is a broadcast of neighbouring rows, which lie in different banks.
template <class Shape>
class ThreadMath {
  using T = Shape::Stored;
  static constexpr int kDown = Shape::kWarpRows / 4;
  static constexpr int kAcross = Shape::kWarpColumns / 8;

 public:
  __device__ __forceinline__ explicit ThreadMath(const uint4* /*first_slot*/) {}

  template <class Refill>
  __device__ __forceinline__ void consume(const uint4* slot, Refill refill) {
    refill();
    const uint4* a = slot + row() * Shape::kRowStep;
    const uint4* b = slot + (Shape::kRows + column()) * Shape::kRowStep;
#pragma unroll 2
    for (int chunk = 0; chunk < kSliceChunks; ++chunk) {
      Values<T> right[kAcross];
#pragma unroll
      for (int j = 0; j < kAcross; ++j) right[j] = load<T>(b + 8 * j * Shape::kRowStep + chunk);
#pragma unroll
      for (int i = 0; i < kDown; ++i) {
        const Values<T> left = load<T>(a + 4 * i * Shape::kRowStep + chunk);
#pragma unroll
        for (int k = 0; k < kLanes<T>; ++k) {
#pragma unroll
          for (int j = 0; j < kAcross; ++j) sums_[i][j] += left.lane[k] * right[j].lane[k];
        }
      }
    }
  }

  __device__ __forceinline__ void cross_to(const uint4* /*next_slot*/) {}

  __device__ __forceinline__ void write_sums() const {
    T* corner = Shape::sums() + row() * Shape::kSumPitch + column();
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
#pragma unroll
      for (int j = 0; j < kAcross; ++j) {
        banked(corner[4 * i * Shape::kSumPitch + 8 * j]) = sums_[i][j];
      }
    }
  }

 private:
  __device__ static int row() { return Shape::warp_row() + thread_index() % kWarp / 8; }
  __device__ static int column() { return Shape::warp_column() + thread_index() % 8; }

  T sums_[kDown][kAcross] = {};
};

template <class Shape>
using Math = std::conditional_t<std::is_floating_point_v<typename Shape::Stored>, ThreadMath<Shape>,
                                WarpMath<Shape>>;

}  // namespace ridgebench::cuda
