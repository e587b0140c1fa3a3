#include "backends/cuda/kernels/pipeline.cuh"
#include "backends/cuda/kernels/recurrent.hpp"

namespace ridgebench::cuda {
namespace {

// A small tile, so that hidden 1024 at batch 64 has a block for nearly every SM of an H100. A block
// is then alone on its SM, and a fourth stage makes up for the neighbours that would hide latency.
template <class T>
using StepTile = Tile<T, std::conditional_t<std::is_same_v<T, Int8>, int, Real<T>>,  //
                      kStepRows, kStepColumns, 16, 32, sizeof(T) == 8 ? 3 : 4>;

constexpr int kThreadsPerSample = 4;
constexpr int kMostGatedUnits = (kStepColumns / 3 + kThreadsPerSample - 1) / kThreadsPerSample;
static_assert(kMostGatedUnits % 2 == 0, "a thread may take its units in swapped pairs");

/// Shared memory holds the ring, then a row of the input's projection for each sample, and then the
/// bias. Those rows have the sums' padding.
template <class T>
constexpr int kStepSharedBytes =
    StepTile<T>::kSharedBytes +
    (kStepRows + 1) * StepTile<T>::kSumPitch * static_cast<int>(sizeof(Real<T>));

/// The hidden units of one sample that one thread computes.
template <class T>
class Units {
  using R = Real<T>;
  using Shape = StepTile<T>;
  static_assert(Shape::kThreads == kStepRows * kThreadsPerSample);

 public:
  __device__ __forceinline__ explicit Units(const StepArgs& args)
      : args_(args),
        tile_(block_index() % args.tiles),
        direction_(block_index() / args.tiles % args.directions),
        first_sample_(block_index() / args.tiles / args.directions * kStepRows),
        per_tile_(kStepColumns / args.gates) {}

  /// Starts to fetch all that the gates need, so that it arrives during the product.
  __device__ __forceinline__ void prefetch() {
    constexpr int kRowChunks = kStepColumns / kLanes<R>;
    const int pitch = args_.directions * args_.tiles * kRowChunks;
    const int column = (direction_ * args_.tiles + tile_) * kRowChunks;
    for (int i = thread_index(); i < kStepRows * kRowChunks; i += Shape::kThreads) {
      const int sample = first_sample_ + i / kRowChunks;
      const bool given = args_.projected != nullptr;
      const uint4* row = chunks(given ? args_.projected : args_.bias) + time_row(sample) * pitch;
      copy_async(chunks(addends() + i / kRowChunks * Shape::kSumPitch) + i % kRowChunks,
                 row + column + i % kRowChunks, given && inside(sample < args_.batch));
    }
    if (thread_index() < kRowChunks) {
      copy_async(chunks(bias()) + thread_index(), chunks(args_.bias) + column + thread_index(),
                 true);
    }
#pragma unroll
    for (int i = 0; i < kMostGatedUnits; ++i) {
      if (!exists(i)) continue;
      if (args_.gates == 3) {
        carried_[i] =
            widen(static_cast<const T*>(args_.state)[state_index(i)]) * args_.state_quantum;
      } else if (args_.gates == 4 && args_.step > 0) {
        carried_[i] = *cell(i);
      }
    }
  }

  __device__ __forceinline__ void multiply() const {
    const std::int64_t first_row = std::int64_t{direction_} * args_.batch + first_sample_;
    const std::int64_t first_column = (direction_ * args_.tiles + tile_) * kStepColumns;
    DenseRows<Shape, kStepRows> a(chunks(args_.state) + first_row * args_.state_pitch,
                                  args_.state_pitch, args_.batch - first_sample_, args_.depth);
    DenseRows<Shape, kStepColumns> b(chunks(args_.weights) + first_column * args_.depth,
                                     args_.depth, kStepColumns, args_.depth);
    multiply_tile<Shape>(a, b, args_.depth);
  }

  __device__ __forceinline__ void advance() const {
    if (args_.gates == 1) {
#pragma unroll 1
      for (int i = 0; i < kStepColumns / kThreadsPerSample; ++i) {
        if (exists(i)) write(i, tanh(gate(i, 0)));
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < kMostGatedUnits; ++i) {
      if (!exists(i)) continue;
      const R first = sigmoid(gate(i, 0));
      const R second = sigmoid(gate(i, 1));
      const R candidate = tanh(input(i, 2) + (args_.gates == 3 ? second : 1) * recurrent(i, 2));
      if (args_.gates == 3) {
        write(i, first * carried_[i] + (1 - first) * candidate);
      } else {
        const R c = second * carried_[i] + first * candidate;
        *cell(i) = c;
        write(i, sigmoid(gate(i, 3)) * tanh(c));
      }
    }
  }

 private:
  __device__ static R* addends() {
    return reinterpret_cast<R*>(shared_chunks + Shape::kSharedBytes / kChunkBytes);
  }
  __device__ static R* bias() { return addends() + kStepRows * Shape::kSumPitch; }
  __device__ static int row() { return thread_index() / kThreadsPerSample; }
  /// Rows that start in the same bank take their units in different orders.
  __device__ static int slot(int i) {
    constexpr int kRowsApart = 16 / static_cast<int>(sizeof(R));
    return thread_index() % kThreadsPerSample + (i ^ (row() / kRowsApart % 2)) * kThreadsPerSample;
  }

  __device__ int sample() const { return first_sample_ + row(); }
  __device__ int unit(int i) const { return tile_ * per_tile_ + slot(i); }
  __device__ bool exists(int i) const {
    const bool in_batch = inside(sample() < args_.batch);
    return slot(i) < per_tile_ && inside(unit(i) < args_.hidden) && in_batch;
  }

  __device__ std::int64_t time_row(int sample) const {
    const int time = direction_ == 0 ? args_.step : args_.steps - 1 - args_.step;
    return std::int64_t{time} * args_.batch + sample;
  }
  __device__ std::int64_t state_row() const {
    return std::int64_t{direction_} * args_.batch + sample();
  }
  __device__ std::int64_t state_index(int i) const {
    return state_row() * args_.state_pitch * kLanes<T> + unit(i);
  }
  __device__ R* cell(int i) const {
    return static_cast<R*>(args_.cells) + state_row() * args_.hidden + unit(i);
  }

  __device__ R input(int i, int number) const {
    const int column = number * per_tile_ + slot(i);
    return banked(addends()[row() * Shape::kSumPitch + column]) * args_.projected_scale +
           banked(bias()[column]);
  }
  __device__ R recurrent(int i, int number) const {
    const int column = number * per_tile_ + slot(i);
    return widen(banked(Shape::sums()[row() * Shape::kSumPitch + column])) * args_.product_scale;
  }
  __device__ R gate(int i, int number) const { return input(i, number) + recurrent(i, number); }

  __device__ void write(int i, R h) const {
    const T stored = narrow<T>(std::is_same_v<T, Int8> ? h / args_.state_quantum : h);
    const std::int64_t line = time_row(sample()) * args_.directions + direction_;
    static_cast<T*>(args_.next_state)[state_index(i)] = stored;
    static_cast<T*>(args_.out)[line * args_.out_pitch + unit(i)] = stored;
  }

  const StepArgs& args_;
  int tile_;
  int direction_;
  int first_sample_;
  int per_tile_;
  R carried_[kMostGatedUnits] = {};  ///< An LSTM's c, or a GRU's h.
};

template <class T>
__global__ void __launch_bounds__(StepTile<T>::kThreads) recurrent_step(const StepArgs args) {
  if constexpr (kCompiles<T>) {
    Units<T> units(args);
    units.prefetch();
    units.multiply();
    units.advance();
  }
}

}  // namespace

GpuKernel<StepArgs> step_kernel(Element element) {
  return with_type(element, []<class T>(T) {
    return GpuKernel<StepArgs>{recurrent_step<T>, StepTile<T>::kThreads, kStepSharedBytes<T>};
  });
}

}  // namespace ridgebench::cuda
