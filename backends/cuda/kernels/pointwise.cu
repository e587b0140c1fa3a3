#include "backends/cuda/kernels/pointwise.hpp"
#include "backends/cuda/kernels/values.cuh"

namespace ridgebench::cuda {
namespace {

constexpr int kThreads = 256;

template <class T>
__global__ void eltwise(const EltwiseArgs args) {
  const int index = grid_index();
  if (!inside(index < args.count)) return;
  int repeat = index;
  const int other = split_off(repeat, args.period);
  Values<T> x = load<T>(chunks(args.in) + index);
  Values<T> addend{};
  if (args.addend != nullptr) addend = load<T>(chunks(args.addend) + other);
  if (args.factor != nullptr) x = x * load<T>(chunks(args.factor) + other);
  store_with_epilogue(chunks(args.out) + index, x, addend * args.addend_scale, args.epilogue);
}

template <class T>
__global__ void lrn(const LrnArgs args) {
  using R = Real<T>;
  const int index = grid_index();
  if (!inside(index < args.count)) return;
  int row = index;
  const int first = split_off(row, args.pitch) * kLanes<T>;
  const T* in = static_cast<const T*>(args.in) + std::int64_t{row} * args.pitch.divisor * kLanes<T>;
  const int reach = args.window / 2;
  Values<T> squares{};
#pragma unroll 1
  for (int at = max(0, first - reach); at < min(args.width, first + kLanes<T> + reach); ++at) {
    const R x = widen(in[at]) * args.in_scale;
#pragma unroll
    for (int i = 0; i < kLanes<T>; ++i) {
      if (in_range(at - first - i + reach, args.window)) squares.lane[i] += x * x;
    }
  }
  Values<T> values = load<T>(chunks(in + first));
  const R share = R{1} / args.window;
#pragma unroll
  for (int i = 0; i < kLanes<T>; ++i) {
    const R root = rsqrt(1 + squares.lane[i] * share);
    values.lane[i] *= root * root * rsqrt(root) * (args.in_scale * args.out_scale);  // Power -3/4.
  }
  store(chunks(args.out) + index, values);
}

template <class T>
__global__ void embedding(const EmbeddingArgs args) {
  const int index = grid_index();
  if (!inside(index < args.count)) return;
  int lookup = index;
  const int chunk = split_off(lookup, args.pitch);
  const std::int64_t* rows = args.rows + std::int64_t{lookup} * args.bag;
  Values<T> sums{};
#pragma unroll 4
  for (int item = 0; item < args.bag; ++item) {
    sums = sums + load<T>(chunks(args.table) + rows[item] * args.pitch.divisor + chunk);
  }
  store(chunks(args.out) + index, sums * args.scale);
}

template <class T>
__device__ __forceinline__ void fold_in(Values<T>& result, const Values<T>& part, bool largest) {
#pragma unroll
  for (int i = 0; i < kLanes<T>; ++i) {
    result.lane[i] = largest ? fmax(result.lane[i], part.lane[i]) : result.lane[i] + part.lane[i];
  }
}

template <class T>
__global__ void channel_window(const WindowArgs args) {
  using R = Real<T>;
  const int team = 1 << args.team_bits;
  const int member = grid_index() & (team - 1);
  const int index = grid_index() >> args.team_bits;
  const bool wanted = inside(index < args.count);  // Idle threads must still shuffle.
  const bool largest = args.op == WindowOp::max;
  int pixel = index;
  const int chunk = split_off(pixel, args.pitch);
  const Position at = locate(pixel, args.pixels);

  Values<T> result;
#pragma unroll
  for (R& lane : result.lane) lane = largest ? -INFINITY : 0;
#pragma unroll 1
  for (int tap = member; wanted && tap < args.taps; tap += team) {
    const Position step = locate(tap, args.kernel);
    const int z = at.z * args.stride.z + step.z * args.dilation.z - args.pad.z;
    const int y = at.y * args.stride.y + step.y * args.dilation.y - args.pad.y;
    const int x = at.x * args.stride.x + step.x * args.dilation.x - args.pad.x;
    if (!inside(in_range(z, args.size.z))) continue;
    if (!inside(in_range(y, args.size.y))) continue;
    if (!inside(in_range(x, args.size.x))) continue;
    const int source = ((at.image * args.size.z + z) * args.size.y + y) * args.size.x + x;
    Values<T> part = load<T>(chunks(args.in) + source * args.pitch.divisor + chunk);
    if (args.op == WindowOp::weighted) {
      part = part * load<T>(chunks(args.weights) + tap * args.pitch.divisor + chunk);
    }
    fold_in(result, part, largest);
  }
#pragma unroll 1
  for (int distance = team / 2; distance > 0; distance /= 2) {
    Values<T> part;
#pragma unroll
    for (int i = 0; i < kLanes<T>; ++i) {
      part.lane[i] = __shfl_xor_sync(kAllLanes, result.lane[i], distance);
    }
    fold_in(result, part, largest);
  }
  if (!wanted || member != 0) return;
  const Values<T> bias = args.bias != nullptr ? load_reals<T>(args.bias, chunk) : Values<T>{};
  store_with_epilogue(chunks(args.out) + index, result * static_cast<R>(args.sum_scale), bias,
                      args.epilogue);
}

}  // namespace

GpuKernel<EltwiseArgs> eltwise_kernel(Element element) {
  return with_type(element,
                   []<class T>(T) { return GpuKernel<EltwiseArgs>{eltwise<T>, kThreads}; });
}

GpuKernel<LrnArgs> lrn_kernel(Element element) {
  return with_type(element, []<class T>(T) { return GpuKernel<LrnArgs>{lrn<T>, kThreads}; });
}

GpuKernel<EmbeddingArgs> embedding_kernel(Element element) {
  return with_type(element,
                   []<class T>(T) { return GpuKernel<EmbeddingArgs>{embedding<T>, kThreads}; });
}

GpuKernel<WindowArgs> channel_window_kernel(Element element) {
  return with_type(element,
                   []<class T>(T) { return GpuKernel<WindowArgs>{channel_window<T>, kThreads}; });
}

}  // namespace ridgebench::cuda
