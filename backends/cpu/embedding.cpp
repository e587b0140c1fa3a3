#include "backends/cpu/buffer.hpp"
#include "backends/cpu/kernels.hpp"
#include "backends/cpu/own_launcher.hpp"

namespace ridgebench::cpu {
namespace {

template <class T>
class EmbeddingLauncher final : public OwnLauncher {
 public:
  EmbeddingLauncher(const Embedding& layer, const Request& request)
      : OwnLauncher(request),
        layer_(layer),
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
    std::vector<double> values;
    values.reserve(indices.size());
    for (const Count index : indices) values.push_back(output_.data<T>()[index]);
    return values;
  }

 private:
  void launch(Count copy) override {
    constexpr Count kAhead = 8;  // Rows are scattered, so the hardware cannot guess the next.
    const T* table = tables_[copy].template data<T>();
    const Count dim = layer_.dim;
#pragma omp parallel
    with_simd([&](auto /*bytes*/) {
      const Share share(layer_.lookups);
      const Count end = share.end * layer_.bag;
      for (Count i = share.begin * layer_.bag; i < end; ++i) {
        __builtin_prefetch(table + rows_[std::min(i + kAhead, end - 1)] * dim);
        const T* __restrict row = table + rows_[i] * dim;
        T* __restrict out = output_.data<T>() + i / layer_.bag * dim;
        if (i % layer_.bag == 0) {
          std::copy_n(row, dim, out);
        } else {
          for (Count j = 0; j < dim; ++j) out[j] += row[j];
        }
      }
    });
  }

  Embedding layer_;
  std::vector<Count> rows_;
  std::vector<Buffer> tables_;
  Buffer output_;
};

}  // namespace

Answer prepare_embedding(const Embedding& embedding, const Request& request) {
  return make_own_launcher<EmbeddingLauncher>(embedding, request);
}

}  // namespace ridgebench::cpu
