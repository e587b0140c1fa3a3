// Fused attention: its tensors, and how its work is shared among threads.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <numeric>

#include "backends/cpu/attention/query_block.hpp"
#include "backends/cpu/conversions.hpp"
#include "backends/cpu/kernels.hpp"
#include "backends/cpu/own_launcher.hpp"
#include "compiler/kept_cache.hpp"

namespace ridgebench::cpu {
namespace {

using attention::QueryBlock;

/// A task is one block of rows of one key head, on one part of its keys.
struct Partition {
  Partition(const Attention& layer, Count threads)
      : heads(layer.batch * layer.kv_heads), rows(layer.heads / layer.kv_heads * layer.q) {
    // More rows reuse each block of keys better; more tasks balance the threads better.
    constexpr Count kMostRows = 256;
    constexpr Count kTasksEach = 8;
    constexpr Count kFewestKeys = 128;  // With fewer, merging the parts costs more than it saves.
    const Count tiles = ceil_div(rows, attention::tile_columns());
    const Count wanted = std::max(ceil_div(rows, kMostRows), ceil_div(kTasksEach * threads, heads));
    block_rows = std::min(rows, ceil_div(tiles, wanted) * attention::tile_columns());
    blocks = ceil_div(rows, block_rows);
    if (heads * blocks < kTasksEach * threads) {
      parts = std::clamp<Count>(layer.keys_read() / kFewestKeys, 1,
                                threads / std::gcd(heads * blocks, threads));
    }
  }

  [[nodiscard]] Count tasks() const { return heads * blocks * parts; }

  Count heads;
  Count rows;  ///< Query rows per KV head.
  Count block_rows = 0;
  Count blocks = 0;
  Count parts = 1;
};

struct alignas(kCacheLine) NextTask {
  std::atomic<Count> task;
};

class AttentionLauncher final : public OwnLauncher {
 public:
  AttentionLauncher(const Attention& layer, const Request& request)
      : OwnLauncher(request),
        layer_(layer),
        problem_(request.problem),
        kept_cache_(reads_kept_cache(request.kernel)),
        split_(layer, request.threads),
        row_bytes_(layer.dim * element_size(problem_.dtype())),
        queries_(filled(operand::kInput)),
        keys_(filled(operand::kKeys)),
        values_(filled(operand::kValues)),
        output_(split_.heads * split_.rows * row_bytes_),
        partial_(static_cast<Count>(partial_bytes(layer, split_))),
        next_(request.threads) {
    for (int thread = 0; thread < request.threads; ++thread) {
      blocks_.emplace_back(layer, problem_.dtype(), split_.block_rows);
    }
  }

  static double bytes(const Attention& layer, const Request& request) {
    const Partition split(layer, request.threads);
    return request.problem.footprint() + partial_bytes(layer, split) +
           request.threads * QueryBlock::bytes(layer, split.block_rows);
  }

  void evict_weights() override {
    if (!kept_cache_) return;
    for (const Buffer* each : {&keys_, &values_}) flush_from_caches(each->data(), each->bytes());
  }

  std::vector<double> read(std::span<const Count> indices) override {
    return read_output(problem_, output_.data(), indices);
  }

  [[nodiscard]] Account account() const override {
    Account account = OwnLauncher::account();
    account.details["key_parts"] = real(split_.parts);
    if (problem_.dtype() != DType::f32) account.impl += "+in-f32";
    return account;
  }

 private:
  /// A part's result for one row is its weighted sum, followed by these values.
  enum Trailer : std::uint8_t { kLargest, kTotal, kTrailer };

  static double partial_bytes(const Attention& layer, const Partition& split) {
    const double rows = split.parts > 1 ? real(split.heads * split.rows) * real(split.parts) : 0;
    return rows * real(layer.dim + kTrailer) * sizeof(float);
  }

  [[nodiscard]] Buffer filled(int operand) const {
    Buffer buffer((problem_.elements(operand) / layer_.dim + QueryBlock::kOverread) * row_bytes_);
    fill_operand(problem_, operand, buffer.data());
    return buffer;
  }

  [[nodiscard]] double quantum(int operand) const {
    return problem_.quantum(problem_.operands()[operand]);
  }

  /// The offset of a row in the queries and in the output.
  [[nodiscard]] Count offset_of(Count head, Count row) const {
    const Count group = layer_.heads / layer_.kv_heads;
    return ((head * group + row % group) * layer_.q + row / group) * row_bytes_;
  }

  [[nodiscard]] float* partial(Count head, Count row, Count part) const {
    return partial_.data<float>() +
           ((head * split_.rows + row) * split_.parts + part) * (layer_.dim + kTrailer);
  }

  void launch(Count /*copy*/) override {
    // Each thread does its own range of tasks first, for cache locality, and then steals from
    // others.
    const Count threads = std::ssize(blocks_);
    const auto start_of = [&](Count thread) { return split_.tasks() * thread / threads; };
    for (Count thread = 0; thread < threads; ++thread) next_[thread].task = start_of(thread);
#pragma omp parallel if (split_.tasks() > 1)
    {
      const Count own = omp_get_thread_num();
      for (Count i = 0; i < threads; ++i) {
        const Count owner = (own + i) % threads;
        for (Count task = 0; (task = next_[owner].task++) < start_of(owner + 1);) {
          run_task(task, blocks_[own]);
        }
      }
      if (split_.parts > 1) {
#pragma omp barrier
        const ThreadRange rows(split_.heads * split_.rows);
        for (Count i = rows.begin; i < rows.end; ++i) merge(i / split_.rows, i % split_.rows);
      }
    }
  }

  void run_task(Count task, QueryBlock& block) const {
    const Count part = task % split_.parts;
    const Count head = task / split_.parts / split_.blocks;
    // Under a causal mask the last rows work longest, so they go first.
    const Count first =
        (split_.blocks - 1 - task / split_.parts % split_.blocks) * split_.block_rows;
    const Count rows = std::min(split_.block_rows, split_.rows - first);
    const auto scale = static_cast<float>(quantum(operand::kInput) * quantum(operand::kKeys) *
                                          std::numbers::log2e / std::sqrt(real(layer_.dim)));
    for (Count row = 0; row < rows; ++row) {
      widen(problem_.dtype(), queries_.data() + offset_of(head, first + row), block.query(row),
            layer_.dim, scale);
    }

    const Count group = layer_.heads / layer_.kv_heads;
    const Count begin = layer_.seen(first / group).begin;
    const Count keys = layer_.seen((first + rows - 1) / group).end - begin;
    const Count start = head * layer_.kv * row_bytes_;
    block.attend(first, rows, keys_.data() + start, values_.data() + start,
                 {begin + keys * part / split_.parts, begin + keys * (part + 1) / split_.parts});

    for (Count row = 0; row < rows; ++row) {
      if (split_.parts == 1) {
        store_row(head, first + row, block.sum(row), block.total(row));
        continue;
      }
      float* trailer = std::copy_n(block.sum(row), layer_.dim, partial(head, first + row, part));
      trailer[kLargest] = block.largest(row);
      trailer[kTotal] = block.total(row);
    }
  }

  /// Adds a row's parts into the first, as one more step of the online softmax each.
  void merge(Count head, Count row) const {
    const Count dim = layer_.dim;
    float* whole = partial(head, row, 0);
    for (Count part = 1; part < split_.parts; ++part) {
      const float* next = partial(head, row, part);
      const float largest = std::max(whole[dim + kLargest], next[dim + kLargest]);
      const float kept = std::exp2(whole[dim + kLargest] - largest);
      const float added = std::exp2(next[dim + kLargest] - largest);
#pragma omp simd
      for (Count i = 0; i < dim; ++i) whole[i] = kept * whole[i] + added * next[i];
      whole[dim + kTotal] = kept * whole[dim + kTotal] + added * next[dim + kTotal];
      whole[dim + kLargest] = largest;
    }
    store_row(head, row, whole, whole[dim + kTotal]);
  }

  void store_row(Count head, Count row, const float* sum, float total) const {
    narrow(problem_.dtype(), sum, output_.data() + offset_of(head, row), layer_.dim,
           output_scale_ / total);
  }

  Attention layer_;
  Problem problem_;
  bool kept_cache_;
  Partition split_;
  Count row_bytes_;
  float output_scale_ =
      static_cast<float>(quantum(operand::kValues) / problem_.quantum(problem_.output()));
  Buffer queries_;
  Buffer keys_;
  Buffer values_;
  Buffer output_;
  Buffer partial_;                  ///< [head][row][part]
  std::vector<QueryBlock> blocks_;  ///< One per thread.
  std::vector<NextTask> next_;
};

}  // namespace

Answer prepare_attention(const Attention& layer, const Request& request) {
  if (request.problem.dtype() == DType::f64) return Refusal{"the CPU has no f64 attention"};
  if (auto refusal = refuse_if_too_large(AttentionLauncher::bytes(layer, request))) return *refusal;
  return std::make_unique<AttentionLauncher>(layer, request);
}

}  // namespace ridgebench::cpu
