// Attention with a running softmax (Milakov and Gimelshein, 2018; Dao et al., 2022): the scores
// never leave the SM.
#include <cfloat>

#include "backends/cuda/kernels/attention.hpp"
#include "backends/cuda/kernels/tile.cuh"

namespace ridgebench::cuda {
namespace {

namespace wmma = nvcuda::wmma;

constexpr int kKeys = kAttentionRows;  // Keys per step. Q, K and V have equal tiles.
constexpr int kKeyFragments = kKeys / kFragment;
constexpr int kThreads = kAttentionRows / kFragment * kWarp;
constexpr int kScorePitch = kKeys + 8;
constexpr int kWeightPitch = kKeys + 8;

template <class T, int Dim>
struct Storage {
  static constexpr int kPitch = Dim + kLanes<T>;
  using Rows = T[kAttentionRows * kPitch];
  Rows q;
  Rows k[2];
  Rows v[2];
  float scores[kAttentionRows * kScorePitch];
  T weights[kAttentionRows * kWeightPitch];
};

template <class T, int Dim>
__device__ __forceinline__ void copy_rows(T* to, const uint4* from, int pitch, int rows) {
  constexpr int kAcross = Dim / kLanes<T>;
  const int chunk = thread_index() % kAcross;
  const bool in_dim = inside(chunk < pitch);
#pragma unroll
  for (int pass = 0; pass < kAttentionRows * kAcross / kThreads; ++pass) {
    const int row = thread_index() / kAcross + pass * (kThreads / kAcross);
    copy_async(chunks(to + row * Storage<T, Dim>::kPitch) + chunk, from + row * pitch + chunk,
               inside(row < rows) && in_dim);
  }
}

/// A warp's 16 queries. In the softmax two lanes share a query, and alternate every 8 keys. Eight
/// successive lanes take every other query, whose weights lie in different banks.
template <class T, int Dim>
class Queries {
  static constexpr int kPitch = Storage<T, Dim>::kPitch;
  static constexpr int kDimFragments = Dim / kFragment;

 public:
  __device__ __forceinline__ explicit Queries(Storage<T, Dim>& storage)
      : q_(storage.q + first_row() * kPitch),
        scores_(storage.scores + first_row() * kScorePitch),
        weights_(storage.weights + first_row() * kWeightPitch) {
#pragma unroll
    for (auto& sum : sums_) wmma::fill_fragment(sum, 0.0F);
  }

  __device__ static int row() {
    const int pair = thread_index() / 2;
    return pair / 8 * 8 + pair % 4 * 2 + pair / 4 % 2;
  }

  __device__ __forceinline__ void score(const T* keys) {
    SumFragment<float> scores[kKeyFragments];
#pragma unroll
    for (auto& score : scores) wmma::fill_fragment(score, 0.0F);
#pragma unroll
    for (int d = 0; d < Dim; d += kFragment) {
      LeftFragment<T> query;
      load_operand(query, q_ + d, kPitch);
#pragma unroll
      for (int j = 0; j < kKeyFragments; ++j) {
        RightFragment<T> key;
        load_operand(key, keys + j * kFragment * kPitch + d, kPitch);
        wmma::mma_sync(scores[j], query, key, scores[j]);
      }
    }
    write_fragments(scores);
  }

  /// Turns the scores in [`hidden`, `visible`) into weights, and rescales the earlier sums.
  __device__ __forceinline__ void weigh(int hidden, int visible, float scale) {
    Values<T> parts[kKeyFragments];
    float largest = largest_;
#pragma unroll
    for (int j = 0; j < kKeyFragments; ++j) {
      parts[j] = load_sums<T>(own_scores(j), twist());
#pragma unroll
      for (int i = 0; i < kLanes<T>; ++i) {
        float& score = parts[j].lane[i];
        const bool in_window = inside(column(j) + i >= hidden);
        score = inside(column(j) + i < visible) && in_window ? score * scale : -INFINITY;
        largest = fmaxf(largest, score);
      }
    }
    largest = fmaxf(largest, __shfl_xor_sync(kAllLanes, largest, 1));
    const float fade = __expf(largest_ - largest);
    largest_ = largest;
    total_ *= fade;
#pragma unroll
    for (int j = 0; j < kKeyFragments; ++j) {
#pragma unroll
      for (float& score : parts[j].lane) total_ += score = __expf(score - largest);
      store(chunks(weights_ + row() % kFragment * kWeightPitch + column(j)), parts[j]);
    }

    // WMMA does not specify which row a fragment's element is in, but fragments of one type agree.
    // So the rows' factors are loaded as a fragment too.
    const Values<float> fades{fade, fade, fade, fade};
    store(chunks(own_scores(0)) + twist(), fades);
    store(chunks(own_scores(0)) + 1 - twist(), fades);
    __syncwarp();
    SumFragment<float> factors;
    wmma::load_matrix_sync(factors, scores_, kScorePitch, wmma::mem_row_major);
#pragma unroll
    for (auto& sum : sums_) {
#pragma unroll
      for (int i = 0; i < SumFragment<float>::num_elements; ++i) sum.x[i] *= factors.x[i];
    }
  }

  __device__ __forceinline__ void add(const T* values) {
#pragma unroll
    for (int key = 0; key < kKeys; key += kFragment) {
      LeftFragment<T> weight;
      load_operand(weight, weights_ + key, kWeightPitch);
#pragma unroll
      for (int d = 0; d < kDimFragments; ++d) {
        RightFragment<T, wmma::row_major> value;
        load_operand(value, values + key * kPitch + d * kFragment, kPitch);
        wmma::mma_sync(sums_[d], weight, value, sums_[d]);
      }
    }
  }

  /// Stores the first `count` chunks of this lane's query.
  __device__ __forceinline__ void write(uint4* out, int count) {
    const float scale = 1 / (total_ + __shfl_xor_sync(kAllLanes, total_, 1));
#pragma unroll
    for (int first = 0; first < kDimFragments; first += kKeyFragments) {
      __syncwarp();
      write_fragments(sums_ + first);
#pragma unroll
      for (int j = 0; j < kKeyFragments; ++j) {
        const int chunk = column(first + j) / kLanes<T>;
        if (inside(chunk < count)) store(out + chunk, load_sums<T>(own_scores(j), twist()) * scale);
      }
    }
  }

 private:
  __device__ static int first_row() { return thread_index() / kWarp * kFragment; }
  __device__ static int column(int fragment) {
    return fragment * kFragment + thread_index() % 2 * kLanes<T>;
  }
  __device__ static int twist() { return thread_index() / 4 % 2; }
  __device__ float* own_scores(int fragment) const {
    return scores_ + row() % kFragment * kScorePitch + column(fragment);
  }

  __device__ __forceinline__ void write_fragments(const SumFragment<float>* fragments) {
#pragma unroll
    for (int j = 0; j < kKeyFragments; ++j) {
      wmma::store_matrix_sync(scores_ + j * kFragment, fragments[j], kScorePitch,
                              wmma::mem_row_major);
    }
    __syncwarp();
  }

  const T* q_;
  float* scores_;
  T* weights_;
  float largest_ = -FLT_MAX;  // Finite, since a window may hide all keys of the first steps.
  float total_ = 0;
  SumFragment<float> sums_[kDimFragments];
};

// Without a bound, ptxas spills to fit four blocks of Dim 64 in an SM. 0 means no bound.
template <class T, int Dim>
__global__ void __launch_bounds__(kThreads, Dim == 64 ? 2 : 0) attend(const AttentionArgs args) {
  if constexpr (kCompiles<T>) {
    auto& storage = *reinterpret_cast<Storage<T, Dim>*>(shared_chunks);
    const Mask& mask = args.mask;
    const int tiles = (args.rows - 1) / kAttentionRows + 1;
    const std::int64_t item = block_index() / tiles;
    // Under a causal mask the last rows work longest, so they start first.
    const int first = (tiles - 1 - block_index() % tiles) * kAttentionRows;
    const std::int64_t corner = (item * args.rows + first) * args.pitch;
    const int row = Queries<T, Dim>::row();
    const int visible = min(mask.keys, (first + row) % mask.queries + mask.first_visible);
    const int needed =
        min(mask.keys, first % mask.queries + kAttentionRows - 1 + mask.first_visible);
    const int hidden = (first + row) % mask.queries + mask.window_start;
    // A tile that runs on into the next head has that head's first query too.
    const bool wraps = first % mask.queries + min(kAttentionRows, args.rows - first) > mask.queries;
    const int start =
        max(0, (wraps ? 0 : first % mask.queries) + mask.window_start) / kKeys * kKeys;

    const auto fetch = [&](int key, int stage) {
      const std::int64_t offset = (item * mask.keys + key) * args.pitch;
      copy_rows<T, Dim>(storage.k[stage], chunks(args.k) + offset, args.pitch, mask.keys - key);
      copy_rows<T, Dim>(storage.v[stage], chunks(args.v) + offset, args.pitch, mask.keys - key);
      commit_copies();
    };
    copy_rows<T, Dim>(storage.q, chunks(args.q) + corner, args.pitch, args.rows - first);
    fetch(start, 0);

    Queries<T, Dim> queries(storage);
#pragma unroll 1
    for (int key = start, stage = 0; key < needed; key += kKeys, stage ^= 1) {
      await_copies<0>();
      __syncthreads();
      if (key + kKeys < needed) fetch(key + kKeys, stage ^ 1);
      queries.score(storage.k[stage]);
      queries.weigh(hidden - key, visible - key, args.scale);
      queries.add(storage.v[stage]);
    }
    queries.write(chunks(args.out) + corner + row * args.pitch,
                  inside(first + row < args.rows) ? args.pitch : 0);
  }
}

template <class T>
GpuKernel<AttentionArgs> kernel_for(int dim) {
  if (dim <= 64) return {attend<T, 64>, kThreads, sizeof(Storage<T, 64>)};
  if (dim <= 128) return {attend<T, 128>, kThreads, sizeof(Storage<T, 128>)};
  return {};
}

}  // namespace

GpuKernel<AttentionArgs> attention_kernel(Element element, int dim) {
  if (element == Element::f16) return kernel_for<__half>(dim);
  if (element == Element::bf16) return kernel_for<__nv_bfloat16>(dim);
  return {};
}

}  // namespace ridgebench::cuda
