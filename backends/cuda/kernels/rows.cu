// A row is read once for each pass. Only the first comes from DRAM, unless it is larger than L2.
#include "backends/cuda/kernels/rows.hpp"
#include "backends/cuda/kernels/values.cuh"

namespace ridgebench::cuda {
namespace {

constexpr int kMostThreads = 512;
constexpr int kSharedBytes = kMostThreads / kWarp * sizeof(double);

template <class R, class Combine>
__device__ __forceinline__ R across_block(R value, Combine combine) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  const int warps = static_cast<int>(blockDim.x) / kWarp;
  if (warps == 1) return value;
  R* parts = reinterpret_cast<R*>(shared_chunks);
  if (thread_index() % kWarp == 0) parts[thread_index() / kWarp] = value;
  __syncthreads();
  value = parts[0];
#pragma unroll 1
  for (int warp = 1; warp < warps; ++warp) value = combine(value, parts[warp]);
  __syncthreads();
  return value;
}

/// The block's row of `Stored`, read in pieces that each become one chunk of T. Only its elements
/// [`first`, `width`) count.
template <class T, class Stored = T>
class Row {
  using R = Real<T>;

 public:
  __device__ __forceinline__ Row(const void* rows, int pitch, int width, R scale, int first = 0)
      : row_(static_cast<const Stored*>(rows) + std::int64_t{block_index()} * pitch * kLanes<T>),
        pitch_(pitch),
        first_(first),
        width_(width),
        scale_(scale) {}

  template <class Term>
  __device__ __forceinline__ R sum(Term term) const {
    return fold(0, term, [](R a, R b) { return a + b; });
  }

  __device__ __forceinline__ R largest() const {
    return fold(-INFINITY, [](R x) { return x; }, [](R a, R b) { return a > b ? a : b; });
  }

  /// Applies `map(values, chunk)` and stores the result in the same row of `rows`, with zeros
  /// outside the row's range.
  template <class Map>
  __device__ __forceinline__ void write(void* rows, Map map) const {
    uint4* out = chunks(rows) + std::int64_t{block_index()} * pitch_;
    each_chunk([&](int chunk, Values<T> values) {
      map(values, chunk);
#pragma unroll
      for (int i = 0; i < kLanes<T>; ++i) {
        if (!inside(has(chunk * kLanes<T> + i))) values.lane[i] = 0;
      }
      store(out + chunk, values);
    });
  }

 private:
  __device__ bool has(int index) const { return in_range(index - first_, width_ - first_); }

  template <class Visit>
  __device__ __forceinline__ void each_chunk(Visit visit) const {
#pragma unroll 1
    for (int chunk = thread_index(); chunk < pitch_; chunk += static_cast<int>(blockDim.x)) {
      visit(chunk, load<T, Stored>(chunks(row_ + chunk * kLanes<T>)) * scale_);
    }
  }

  template <class Term, class Combine>
  __device__ __forceinline__ R fold(R result, Term term, Combine combine) const {
    each_chunk([&](int chunk, const Values<T>& values) {
#pragma unroll
      for (int i = 0; i < kLanes<T>; ++i) {
        if (inside(has(chunk * kLanes<T> + i))) result = combine(result, term(values.lane[i]));
      }
    });
    return across_block(result, combine);
  }

  const Stored* row_;
  int pitch_;
  int first_;
  int width_;
  R scale_;
};

template <class T>
__global__ void __launch_bounds__(kMostThreads) layer_norm(const NormArgs args) {
  using R = Real<T>;
  const Row<T> row(args.in, args.pitch, args.width, args.in_scale);
  const R mean = row.sum([](R x) { return x; }) / args.width;
  const R variance = row.sum([&](R x) { return (x - mean) * (x - mean); }) / args.width;
  const R scale = 1 / sqrt(variance + static_cast<R>(args.epsilon));
  row.write(args.out, [&](Values<T>& values, int chunk) {
    const Values<T> gain = load_reals<T>(args.gain, chunk);
    const Values<T> shift = load_reals<T>(args.shift, chunk);
#pragma unroll
    for (int i = 0; i < kLanes<T>; ++i) {
      R& x = values.lane[i];
      x = ((x - mean) * scale * gain.lane[i] + shift.lane[i]) * args.out_scale;
    }
  });
}

template <class T>
__global__ void __launch_bounds__(kMostThreads) softmax(const NormArgs args) {
  using R = Real<T>;
  const Row<T> row(args.in, args.pitch, args.width, args.in_scale);
  const R largest = row.largest();
  const R scale = args.out_scale / row.sum([&](R x) { return exp(x - largest); });
  row.write(args.out, [&](Values<T>& values, int /*chunk*/) {
#pragma unroll
    for (R& x : values.lane) x = exp(x - largest) * scale;
  });
}

template <class T>
__global__ void __launch_bounds__(kMostThreads) weigh_scores(const ScoreArgs args) {
  using R = Real<T>;
  constexpr R kFull = std::is_same_v<T, Int8> ? 127 : 1;
  const Mask& mask = args.mask;
  const int visible = min(mask.keys, block_index() % mask.queries + mask.first_visible);
  const int hidden = max(0, block_index() % mask.queries + mask.window_start);
  const Row<T, R> row(args.scores, args.pitch, visible, static_cast<R>(args.scale), hidden);
  const R largest = row.largest();
  const auto weight = [&](R x) { return widen(narrow<T>(exp(x - largest) * kFull)); };
  const R total = row.sum(weight);
  if (thread_index() == 0) static_cast<R*>(args.row_scales)[block_index()] = 1 / total;
  row.write(args.weights, [&](Values<T>& values, int /*chunk*/) {
#pragma unroll
    for (R& x : values.lane) x = weight(x);
  });
}

}  // namespace

GpuKernel<NormArgs> layer_norm_kernel(Element element) {
  return with_type(element, []<class T>(T) {
    return GpuKernel<NormArgs>{layer_norm<T>, kMostThreads, kSharedBytes};
  });
}

GpuKernel<NormArgs> softmax_kernel(Element element) {
  return with_type(element, []<class T>(T) {
    return GpuKernel<NormArgs>{softmax<T>, kMostThreads, kSharedBytes};
  });
}

GpuKernel<ScoreArgs> score_kernel(Element element) {
  return with_type(element, []<class T>(T) {
    return GpuKernel<ScoreArgs>{weigh_scores<T>, kMostThreads, kSharedBytes};
  });
}

}  // namespace ridgebench::cuda
