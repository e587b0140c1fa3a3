#include "backends/cpu/buffer.hpp"
#include "backends/cpu/conversions.hpp"
#include "backends/cpu/kernels.hpp"
#include "backends/cpu/own_launcher.hpp"

namespace ridgebench::cpu {
namespace {

/// T is the stored element type. Rows of narrow dtypes are summed in f32.
template <class T>
class EmbeddingLauncher final : public OwnLauncher {
 public:
  EmbeddingLauncher(const Embedding& layer, const Request& request)
      : OwnLauncher(request),
        layer_(layer),
        problem_(request.problem),
        rescale_(static_cast<float>(problem_.quantum(problem_.operands()[operand::kWeights]) /
                                    problem_.quantum(problem_.output()))),
        rows_(layer.lookups * layer.bag),
        output_(layer.lookups * layer.dim * Count{sizeof(T)}) {
    for (Count i = 0; i < std::ssize(rows_); ++i) rows_[i] = request.problem.table_row(i);
    for (Count copy = 0; copy < copies(); ++copy) {
      tables_.emplace_back(layer.rows * layer.dim * Count{sizeof(T)});
      fill_operand(request.problem, operand::kWeights, tables_.back().data());
    }
  }

  static double bytes(const Embedding& layer, const Request& request) {
    return request.problem.footprint() * real(std::max<Count>(request.cache.copies, 1)) +
           real(layer.lookups) * real(layer.bag) * sizeof(Count);
  }

  void evict_weights() override {
#pragma omp parallel for
    for (const Count row : rows_) {
      flush_lines(tables_[0].template data<T>() + row * layer_.dim, layer_.dim * Count{sizeof(T)});
    }
  }

  std::vector<double> read(std::span<const Count> indices) override {
    return read_output(problem_, output_.data(), indices);
  }

 private:
  void launch(Count copy) override {
    const T* table = tables_[copy].template data<T>();
#pragma omp parallel
    with_simd([&](auto /*bytes*/) {
      const ThreadRange share(layer_.lookups);
      for (Count lookup = share.begin; lookup < share.end; ++lookup) {
        T* out = output_.data<T>() + lookup * layer_.dim;
        if (layer_.bag == 1) {
          std::copy_n(row(table, lookup), layer_.dim, out);
        } else {
          sum_bag(table, lookup * layer_.bag, out);
        }
      }
    });
  }

  const T* row(const T* table, Count position) const {
    constexpr Count kAhead = 8;  // Rows are scattered, so the hardware cannot guess the next.
    __builtin_prefetch(table +
                       rows_[std::min(position + kAhead, std::ssize(rows_) - 1)] * layer_.dim);
    return table + rows_[position] * layer_.dim;
  }

  void sum_bag(const T* table, Count first, T* __restrict out) const {
    const Count dim = layer_.dim;
    if constexpr (std::is_floating_point_v<T>) {
      std::copy_n(row(table, first), dim, out);
      for (Count i = 1; i < layer_.bag; ++i) {
        const T* __restrict next = row(table, first + i);
        for (Count j = 0; j < dim; ++j) out[j] += next[j];
      }
    } else {
      constexpr Count kPiece = 256;
      for (Count start = 0; start < dim; start += kPiece) {
        const Count count = std::min(kPiece, dim - start);
        std::array<float, kPiece> sums{};
        std::array<float, kPiece> next;
        for (Count i = 0; i < layer_.bag; ++i) {
          widen(problem_.dtype(), row(table, first + i) + start, next.data(), count);
          for (Count j = 0; j < count; ++j) sums[j] += next[j];
        }
        narrow(problem_.dtype(), sums.data(), out + start, count, rescale_);
      }
    }
  }

  Embedding layer_;
  Problem problem_;
  float rescale_;  ///< The table's quantisation step over the output's.
  std::vector<Count> rows_;
  std::vector<Buffer> tables_;
  Buffer output_;
};

template <class T>
Answer make(const Embedding& layer, const Request& request) {
  if (auto refusal = refuse_if_too_large(EmbeddingLauncher<T>::bytes(layer, request))) {
    return *refusal;
  }
  return std::make_unique<EmbeddingLauncher<T>>(layer, request);
}

}  // namespace

Answer prepare_embedding(const Embedding& embedding, const Request& request) {
  // In the order of DType.
  constexpr std::array kMakers{make<double>, make<float>, make<std::uint16_t>, make<std::uint16_t>,
                               make<std::int8_t>};
  return kMakers[static_cast<std::size_t>(request.problem.dtype())](embedding, request);
}

}  // namespace ridgebench::cpu
