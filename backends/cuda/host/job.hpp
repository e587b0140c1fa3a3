#pragma once
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cuda/host/gpu.hpp"

namespace ridgebench::cuda {

/// An operand's layout on the GPU: `count` rows, each with `width` elements and then zero padding.
struct Rows {
  static constexpr Count kZeros = -1;

  Count count = 1;
  Count width = 0;
  /// The index in the operand of a row's first element, or kZeros. By default rows are consecutive.
  std::function<Count(Count row)> first{};
  Count stride = 1;  ///< Between a row's elements, in the operand.
  Count pitch = 0;   ///< Elements from row to row. By default the width, in whole chunks.
};

/// The rows of the transposes of `batch` matrices of `height` x `width`.
[[nodiscard]] Rows transposed(Count batch, Count height, Count width);

/// Copies of a layer's weights, which launches use in rotation.
struct Weights {
  void* first = nullptr;
  Count bytes = 0;   ///< The size of one copy.
  Count stride = 0;  ///< Bytes.

  [[nodiscard]] void* copy(Count number) const { return advanced(first, number * stride); }
};

/// One way to run a layer on the GPU. `enqueue` adds one execution to the stream, with that copy of
/// the weights.
struct LaunchPlan {
  std::string name;
  std::function<void(cudaStream_t stream, Count copy)> enqueue;
  bool graph = false;  ///< It has many launches: capture them as a CUDA graph.
};

struct Region {
  void* data = nullptr;
  Count bytes = 0;
};

/// One layer's memory on the GPU, and the plans that compute it. Operands are laid out as they are
/// uploaded, which is not timed.
class Job {
 public:
  Job(Gpu gpu, Request request);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { plans.clear(); }  // Libraries' handles must be freed before their stream.

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const Problem& problem() const { return request_.problem; }
  [[nodiscard]] DType dtype() const { return problem().dtype(); }
  [[nodiscard]] Element element() const { return element_of(dtype()); }
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] Count copies() const { return std::max<Count>(1, request_.cache.copies); }

  [[nodiscard]] int lanes() const { return kChunkBytes / static_cast<int>(element_size(dtype())); }
  [[nodiscard]] int chunks(Count elements) const { return to_int(ceil_div(elements, lanes())); }
  [[nodiscard]] Count padded(Count elements) const { return round_up(elements, lanes()); }
  [[nodiscard]] Count bytes(const Rows& rows) const;
  [[nodiscard]] DType real_dtype() const { return dtype() == DType::f64 ? dtype() : DType::f32; }

  [[nodiscard]] float quantum(int operand) const;
  [[nodiscard]] float output_quantum() const;
  /// The epilogue for sums of input x weight products.
  [[nodiscard]] GpuEpilogue epilogue(Activation act) const;

  [[nodiscard]] void* input(int operand, const Rows& rows);
  [[nodiscard]] Weights weights(int operand, const Rows& rows);
  /// The operand x `scale` in `real_dtype`, with the same padding as in the layer's own.
  [[nodiscard]] const void* reals(int operand, const Rows& rows, double scale = 1);
  /// The output, filled with NaNs so that an element that no kernel writes fails the check.
  [[nodiscard]] void* output(const Rows& rows);
  [[nodiscard]] void* scratch(Count bytes);
  [[nodiscard]] void* zeros(Count bytes);

  template <class T>
  [[nodiscard]] const T* table(const std::vector<T>& entries) {
    const auto size = static_cast<Count>(entries.size() * sizeof(T));
    void* memory = zeros(size);
    copy_now(memory, entries.data(), size, stream());
    return static_cast<const T*>(memory);
  }

  /// Zeroed memory to `upload` into, for layouts that the calls above cannot make.
  [[nodiscard]] void* activations(Count bytes);
  [[nodiscard]] Weights weight_copies(Count bytes);
  void upload(void* to, int operand, const Rows& rows);
  /// Fills the other copies from the first.
  void replicate(const Weights& weights) const;
  void set_output(void* data, const Rows& rows);

  /// Undoes all launches: the output is NaNs again, and a grid is as it was before its first step.
  void restore() const;

  [[nodiscard]] const std::vector<Region>& activation_regions() const { return activations_; }
  [[nodiscard]] std::vector<double> read(std::span<const Count> indices) const;

  std::vector<LaunchPlan> plans;
  std::string library_version;  ///< Empty unless the plans call a vendor's library.
  Account account;
  Count early_roundings = 0;

 private:
  struct Upload {
    void* to;
    int operand;
    Rows rows;
    DType dtype;
    double scale;
  };

  [[nodiscard]] Count pitch(const Rows& rows) const {
    return rows.pitch != 0 ? rows.pitch : padded(rows.width);
  }
  void* allocate(Count bytes, int fill);
  void fill(const Upload& upload, Count first, Count count, void* piece) const;
  void send(const Upload& upload) const;

  Gpu gpu_;
  Request request_;
  Stream stream_;
  std::vector<Buffer> buffers_;
  std::vector<Region> activations_;
  std::vector<Upload> grid_uploads_;
  void* output_ = nullptr;
  Rows output_rows_;
};

}  // namespace ridgebench::cuda
