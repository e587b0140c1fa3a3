#pragma once
#include "backends/cuda/kernels/pipeline.cuh"
#include "backends/cuda/kernels/product.hpp"

// The GEMM kernel, templated on how it fetches the rows of A.
namespace ridgebench::cuda {

/// The part of the GEMM that one block computes.
struct BlockWork {
  int row;
  int column;
  int item;
  int split;
  int first_chunk;
  int depth;
};

/// Blocks go down patches of 8 tile rows before they go across, so that those which run together
/// share their operands in L2.
template <class Shape>
__device__ __forceinline__ BlockWork block_work(const GemmArgs& args) {
  constexpr unsigned kPatch = 8;
  const unsigned down = (args.m - 1U) / Shape::kRows + 1;
  const unsigned across = (args.n - 1U) / Shape::kColumns + 1;
  const unsigned tile = blockIdx.x % (down * across);
  const unsigned layer = blockIdx.x / (down * across);
  const unsigned top = tile / (kPatch * across) * kPatch;
  const unsigned height = min(kPatch, down - top);
  const unsigned within = tile - top * across;
  const auto split = static_cast<int>(layer / args.batch);
  const int first_chunk = split * args.split_depth;
  return {static_cast<int>(top + within % height) * Shape::kRows,
          static_cast<int>(within / height) * Shape::kColumns,
          static_cast<int>(layer % args.batch),
          split,
          first_chunk,
          min(args.split_depth, args.depth - first_chunk)};
}

template <class Shape, int Rows>
__device__ __forceinline__ DenseRows<Shape, Rows> dense_rows(const MatrixView& matrix,
                                                             int first_row, int rows,
                                                             const BlockWork& work) {
  return {chunks(matrix.data) + work.item * matrix.batch_stride + first_row * matrix.pitch +
              work.first_chunk,
          matrix.pitch, rows - first_row, work.depth};
}

template <class T>
__device__ __forceinline__ int row_chunks(const GemmArgs& args) {
  return (args.n - 1) / kLanes<T> + 1;
}

template <class T>
__device__ __forceinline__ uint4* partial_at(const GemmArgs& args, int split, int item, int row,
                                             int chunk) {
  const std::int64_t line = (std::int64_t{split} * args.batch + item) * args.m + row;
  return chunks(static_cast<Real<T>*>(args.partials) +
                (line * row_chunks<T>(args) + chunk) * kLanes<T>);
}

template <class T>
__device__ __forceinline__ Values<T> bias_at(const GemmArgs& args, int item, int chunk) {
  if (args.bias == nullptr) return {};
  return load_reals<T>(args.bias, item * args.bias_batch_stride + chunk);
}

template <class T>
__device__ __forceinline__ void write_output(const GemmArgs& args, int item, int row, int chunk,
                                             Values<T> sums, const Values<T>& bias) {
  std::int64_t offset = row * args.out_pitch;
  if (const Scatter& step = args.scatter; step.x != 0) {
    const Position at = locate(row, args.pixels);
    offset = at.image * step.image + at.z * step.z + at.y * step.y + at.x * step.x;
  }
  if (args.row_scales != nullptr) {
    sums = sums * static_cast<const Real<T>*>(args.row_scales)[std::int64_t{item} * args.m + row];
  }
  store_with_epilogue(chunks(args.out) + item * args.out_batch_stride + offset + chunk, sums, bias,
                      args.epilogue);
}

/// A fragment's element order is unspecified, so sums pass through shared memory. That also lets
/// neighbouring threads store neighbouring chunks.
template <class Shape>
__device__ __forceinline__ void write_tile(const GemmArgs& args, BlockWork work) {
  using T = Shape::Stored;
  constexpr int kAcross = Shape::kColumns / kLanes<T>;
  static_assert(Shape::kThreads % kAcross == 0);
  const int column = thread_index() % kAcross * kLanes<T>;
  if (!inside(work.column + column < args.n)) return;
  const int chunk = (work.column + column) / kLanes<T>;
  const Values<T> bias = bias_at<T>(args, work.item, chunk);
#pragma unroll 1
  for (int row = thread_index() / kAcross; row < Shape::kRows; row += Shape::kThreads / kAcross) {
    if (!inside(work.row + row < args.m)) return;
    const Values<T> sums =
        load_sums<T>(Shape::sums() + row * Shape::kSumPitch + column, column / kBanks);
    if (args.partials != nullptr) {
      store<T, Real<T>>(partial_at<T>(args, work.split, work.item, work.row + row, chunk), sums);
    } else {
      write_output(args, work.item, work.row + row, chunk, sums, bias);
    }
  }
}

template <class Shape, class Source>
__global__ void __launch_bounds__(Shape::kThreads) product(const GemmArgs args) {
  if constexpr (kCompiles<typename Shape::Stored>) {
    const BlockWork work = block_work<Shape>(args);
    auto a = Source::template rows<Shape>(args, work);
    auto b = dense_rows<Shape, Shape::kColumns>(args.b, work.column, args.n, work);
    // The widest tiles have no register to spare, so this is kept in shared memory during the loop.
    auto& parked = *reinterpret_cast<BlockWork*>(shared_chunks + Shape::kSharedBytes / kChunkBytes);
    if (thread_index() == 0) parked = work;
    multiply_tile<Shape>(a, b, work.depth);
    write_tile<Shape>(args, parked);
  }
}

template <class Source, class... Shapes>
GemmTiles list_kernels() {
  return {{GemmTile{
      {product<Shapes, Source>, Shapes::kThreads, Shapes::kSharedBytes + sizeof(BlockWork)},
      Shapes::kRows,
      Shapes::kColumns}...}};
}

// Warp tiles of 64 x 64 do the most MMAs per shared-memory byte that 255 registers allow. Smaller
// ones would starve an H100's tensor cores, at 128 bytes of shared memory a cycle. The smaller
// tiles are for narrow layers, short depths, and chips with 64 to 100 KiB of shared memory.
template <class T, class Sum>
using Tile128x256 = Tile<T, Sum, 128, 256, 64, 64>;
template <class T, class Sum>
using Tile128x64 = Tile<T, Sum, 128, 64, 64, 32>;
template <class T, class Sum>
using Tile64x64 = Tile<T, Sum, 64, 64, 32, 32>;

template <class Source>
GemmTiles kernels_of(Element element, bool half_sums) {
  if (half_sums)
    return list_kernels<Source, Tile128x256<__half, __half>, Tile64x64<__half, __half>>();
  return with_type(element, []<class T>(T) {
    if constexpr (std::is_same_v<T, double>) {
      return list_kernels<Source, Tile64x64<T, T>>();
    } else if constexpr (std::is_same_v<T, float>) {
      return list_kernels<Source, Tile<T, T, 128, 128, 32, 64>, Tile64x64<T, T>>();
    } else {
      using Sum = std::conditional_t<std::is_same_v<T, Int8>, int, float>;
      return list_kernels<Source, Tile128x256<T, Sum>,
                          Tile<T, Sum, 128, 128, 64, Source::kSquareWarpColumns>,
                          Tile128x64<T, Sum>, Tile64x64<T, Sum>>();
    }
  });
}

}  // namespace ridgebench::cuda
