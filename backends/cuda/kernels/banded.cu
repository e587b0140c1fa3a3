// A stencil on tensor cores: each of its lines along x is a product with a banded matrix.
#include "backends/cuda/kernels/planes.cuh"
#include "backends/cuda/kernels/tile.cuh"

namespace ridgebench::cuda {
namespace {

namespace wmma = nvcuda::wmma;

// Four warps of 16 x 32 cells. The ring holds every plane within reach, and one in flight.
constexpr int kThreads = 4 * kWarp;
constexpr int kBlocksPerSm = 5;  // With the register limit for six blocks, ptxas spills.
constexpr int kTileRows = 2 * kFragment;
constexpr int kTileChunks = 8;
constexpr int kWarpCells = 2 * kFragment;
// An odd pitch puts eight successive rows in different banks. Each row has two chunks before its
// cells and one after, and borrows the next row's first chunk where a band reaches it with zeros.
constexpr int kPitch = kTileChunks + 3;
constexpr int kLead = 2;
constexpr int kSumPitch = kWarpCells + 8;
constexpr int kSumChunks = kThreads / kWarp * kFragment * kSumPitch / kLanes<float>;
static_assert(kBandReach == kLanes<__half> && kBandWidth == kFragment);

/// The size of one plane's slot. It includes the chunk that the last row borrows, and one more to
/// keep the count even.
__host__ __device__ constexpr int slot_chunks(int reach) {
  return (kTileRows + 2 * reach) * kPitch + 2;
}

__device__ __forceinline__ void copy_plane(uint4* slot, const BandedArgs& args,
                                           const Column& column, int z) {
  const bool in_z = inside(in_range(z, args.sweep.size.z));
  for (int i = thread_index(); i < slot_chunks(args.reach.y) - 1; i += kThreads) {
    const int y = column.row + i / kPitch - args.reach.y;
    const int chunk = column.chunk + i % kPitch - kLead;
    copy_async(slot + i, chunks(args.fields.in) + chunk_index(args.sweep, z, y, chunk),
               i % kPitch != 0 && in_z && in_plane(args.sweep, y, chunk));
  }
  commit_copies();
}

template <class T>
__device__ __forceinline__ void add_line(SumFragment<float> (&sums)[2], const T* cells,
                                         const T* bands, int count) {
  LeftFragment<T> parts[kMostBands + 1];
  load_operand(parts[0], cells, kPitch * kLanes<T>);
#pragma unroll
  for (int i = 0; i < kMostBands; ++i) {
    if (i == count) break;
    load_operand(parts[i + 1], cells + (i + 1) * kFragment, kPitch * kLanes<T>);
    RightFragment<T, wmma::row_major> weights;
    wmma::load_matrix_sync(weights, bands + i * kBandWidth * kBandWidth, kBandWidth);
#pragma unroll
    for (int j = 0; j < 2; ++j) wmma::mma_sync(sums[j], parts[i + j], weights, sums[j]);
  }
}

template <class T>
__device__ __forceinline__ void write_cells(const BandedArgs& args, const float* sums, int z,
                                            int first_row, int first_chunk) {
  constexpr int kAcross = kWarpCells / kLanes<T>;
#pragma unroll
  for (int i = thread_index() % kWarp; i < kFragment * kAcross; i += kWarp) {
    const int y = first_row + i / kAcross;
    const int chunk = first_chunk + i % kAcross;
    if (!in_plane(args.sweep, y, chunk)) continue;
    const std::int64_t index = chunk_index(args.sweep, z, y, chunk);
    Values<T> values =
        load_sums<T>(sums + i / kAcross * kSumPitch + i % kAcross * kLanes<T>, i / kAcross);
    if (args.fields.medium != nullptr) {
      WaveChunks wave;
      wave.read(args.fields, index);
      wave.step(values);
    }
    store_cells(chunks(args.fields.out) + index, values, args.sweep, chunk);
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads, kBlocksPerSm) banded(const BandedArgs args) {
  if constexpr (kCompiles<T>) {
    const Column column = block_column(args.sweep, kTileChunks, kTileRows);
    const int warp = thread_index() / kWarp;
    const int row = warp / 2 * kFragment;
    const int chunk = warp % 2 * kWarpCells / kLanes<T>;
    float* staged = reinterpret_cast<float*>(shared_chunks) + warp * kFragment * kSumPitch;
    const int slots = 2 * args.reach.z + 2;
    int oldest = 0;
    const auto slot = [&](int plane) {
      const int number = oldest + plane - (oldest + plane >= slots ? slots : 0);
      // The tile's first row of cells is 32-byte aligned, whatever the halo above it.
      return shared_chunks + kSumChunks + number * slot_chunks(args.reach.y) + args.reach.y % 2;
    };
    for (int plane = 0; plane < slots - 1; ++plane) {
      copy_plane(slot(plane), args, column, column.first_plane - args.reach.z + plane);
    }

#pragma unroll 1
    for (int z = column.first_plane; z < column.end_plane; ++z) {
      await_copies<0>();
      __syncthreads();
      if (z + 1 < column.end_plane) copy_plane(slot(slots - 1), args, column, z + args.reach.z + 1);
      SumFragment<float> sums[2];
      wmma::fill_fragment(sums[0], 0.0F);
      wmma::fill_fragment(sums[1], 0.0F);
#pragma unroll 2
      for (int i = 0; i < args.count; ++i) {
        const BandTerm term = args.terms[i];
        const uint4* cells =
            slot(term.plane) + (row + term.row) * kPitch + kLead + chunk + term.first_chunk;
        add_line(sums, reinterpret_cast<const T*>(cells),
                 static_cast<const T*>(args.bands) + term.first_band * kBandWidth * kBandWidth,
                 term.bands);
      }
      wmma::store_matrix_sync(staged, sums[0], kSumPitch, wmma::mem_row_major);
      wmma::store_matrix_sync(staged + kFragment, sums[1], kSumPitch, wmma::mem_row_major);
      __syncwarp();
      write_cells<T>(args, staged, z, column.row + row, column.chunk + chunk);
      oldest = oldest + 1 == slots ? 0 : oldest + 1;
    }
  }
}

}  // namespace

SweepKernel<BandedArgs> banded_kernel(Element element, Axes reach) {
  if (element != Element::f16 && element != Element::bf16) return {};
  const int ring = (2 * reach.z + 2) * slot_chunks(reach.y);
  return {{element == Element::f16 ? banded<__half> : banded<__nv_bfloat16>, kThreads,
           (kSumChunks + ring) * kChunkBytes},
          kTileChunks,
          kTileRows};
}

}  // namespace ridgebench::cuda
