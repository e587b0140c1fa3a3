#include "backends/cuda/kernels/product.cuh"

namespace ridgebench::cuda {
namespace {

struct Dense {
  static constexpr int kSquareWarpColumns = 64;

  template <class Shape>
  __device__ __forceinline__ static auto rows(const GemmArgs& args, const BlockWork& work) {
    return dense_rows<Shape, Shape::kRows>(args.a, work.row, args.m, work);
  }
};

template <class T, class Partial = Real<T>>
__global__ void reduce_splits(const GemmArgs args) {
  static_assert(sizeof(Partial) == sizeof(Real<T>));
  const int chunk = grid_index() % row_chunks<T>(args);
  const int line = grid_index() / row_chunks<T>(args);
  const int item = line / args.m;
  if (!inside(item < args.batch)) return;
  Values<T> sums{};
#pragma unroll 4
  for (int split = 0; split < args.splits; ++split) {
    sums = sums + load<T, Partial>(partial_at<T>(args, split, item, line % args.m, chunk));
  }
  write_output(args, item, line % args.m, chunk, sums, bias_at<T>(args, item, chunk));
}

}  // namespace

GemmTiles dense_kernels(Element element, bool half_sums) {
  return kernels_of<Dense>(element, half_sums);
}

GpuKernel<GemmArgs> reduction_kernel(Element element) {
  return with_type(element, []<class T>(T) { return GpuKernel<GemmArgs>{reduce_splits<T>, 128}; });
}

GpuKernel<GemmArgs> requantising_kernel() { return {reduce_splits<Int8, int>, 128}; }

}  // namespace ridgebench::cuda
