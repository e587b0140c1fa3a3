// Convolution as an implicit GEMM: the rows of A are gathered from the image, with no im2col
// buffer.
#include "backends/cuda/kernels/product.cuh"

namespace ridgebench::cuda {
namespace {

/// A thread finds its windows' corners once. In the loop a chunk then costs one sum for its
/// address and three comparisons for the border, with the tap read a slice ahead.
template <class Shape>
class WindowRows {
  using Pattern = CopyPattern<Shape, Shape::kRows>;
  static constexpr int kNowhere = -(1 << 30);

 public:
  __device__ __forceinline__ WindowRows(const GemmArgs& args, const BlockWork& work)
      : image_(chunks(args.a.data) + work.item * args.a.batch_stride),
        taps_(args.gather.taps),
        size_(args.gather.size),
        chunk_(work.first_chunk + Pattern::chunk()),
        end_(work.first_chunk + work.depth) {
    const Axes& stride = args.gather.stride;
#pragma unroll
    for (int pass = 0; pass < Pattern::kPasses; ++pass) {
      const int row = work.row + Pattern::row() + pass * Pattern::kStride;
      const Position at = locate(row, args.pixels);
      const Axes corner{at.z * stride.z, at.y * stride.y, at.x * stride.x};
      const unsigned plane = static_cast<unsigned>(at.image) * size_.z + corner.z;
      const unsigned pixel = (plane * size_.y + corner.y) * size_.x + corner.x;
      corners_[pass] = {pixel * static_cast<unsigned>(args.a.pitch), corner};
      if (!inside(row < args.m)) corners_[pass].shift.x = kNowhere;
    }
    read_tap();
  }

  __device__ __forceinline__ void copy_slice(uint4* rows) {
#pragma unroll
    for (int pass = 0; pass < Pattern::kPasses; ++pass) {
      const Axes& corner = corners_[pass].shift;
      const bool in_z = inside(in_range(corner.z + tap_.shift.z, size_.z));
      const bool in_y = inside(in_range(corner.y + tap_.shift.y, size_.y));
      const bool in_x = inside(in_range(corner.x + tap_.shift.x, size_.x));
      const unsigned offset = corners_[pass].offset + tap_.offset;
      copy_async(Pattern::target(rows, pass), image_ + offset, in_z && in_y && in_x);
    }
    chunk_ += kSliceChunks;
    read_tap();
  }

 private:
  __device__ __forceinline__ void read_tap() {
    tap_.shift.y = kNowhere;
    if (inside(chunk_ < end_)) tap_ = taps_[chunk_];
  }

  const uint4* image_;
  const Tap* taps_;
  Axes size_;
  int chunk_;
  int end_;
  Tap tap_;
  Tap corners_[Pattern::kPasses];
};

struct Windows {
  /// With four warps to a 128 x 128 tile, a thread's eight windows would spill.
  static constexpr int kSquareWarpColumns = 32;

  template <class Shape>
  __device__ __forceinline__ static auto rows(const GemmArgs& args, const BlockWork& work) {
    return WindowRows<Shape>(args, work);
  }
};

}  // namespace

GemmTiles window_kernels(Element element, bool half_sums) {
  return kernels_of<Windows>(element, half_sums);
}

}  // namespace ridgebench::cuda
