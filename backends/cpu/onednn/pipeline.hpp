#pragma once
#include <dnnl.hpp>
#include <functional>
#include <unordered_map>
#include <vector>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/team.hpp"

namespace ridgebench::cpu {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;
inline constexpr auto kInference = dnnl::prop_kind::forward_inference;

/// A layer as a sequence of oneDNN primitives. Operands are reordered, once and untimed, into the
/// layouts that the primitives choose.
class Pipeline final : public HostLauncher {
 public:
  /// One memory, or one for each copy of the weights.
  struct Argument {
    int role;
    std::vector<dnnl::memory> copies;
  };

  explicit Pipeline(const Request& request);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const dnnl::engine& engine() const { return engine_; }
  [[nodiscard]] dnnl::stream& stream() { return stream_; }

  /// In the layer's dtype: a layout left to the primitive, row-major, or with the given strides.
  [[nodiscard]] Desc any(const Dims& dims) const { return {dims, type_, Tag::any}; }
  [[nodiscard]] Desc plain(const Dims& dims) const;
  [[nodiscard]] Desc strided(const Dims& dims, const Dims& strides) const {
    return {dims, type_, strides};
  }
  /// {batch, channels, spatial...}, stored channels-last.
  [[nodiscard]] Desc channels_last(const Dims& dims) const;

  /// Zeroed memory.
  dnnl::memory allocate(const Desc& desc);
  /// f32 values, from a function of the flat index.
  dnnl::memory floats(const Dims& dims, const std::function<double(Count)>& value);
  /// An operand that the layer stores as `stored`, in the layout `wanted`. An operand that the
  /// layer lacks is zeros.
  dnnl::memory load(int operand, const Desc& stored, const Desc& wanted);
  /// The same for weights, which have copies and can be evicted.
  std::vector<dnnl::memory> load_weights(int operand, const Desc& stored, const Desc& wanted);
  /// Allocates the output, which the layer defines as `stored`.
  dnnl::memory output(const Desc& stored, const Desc& wanted);

  /// A call of the primitive, with a copy of the weights as its parameter.
  std::function<void(Count)> bind(const dnnl::primitive_desc& descriptor,
                                  const std::vector<Argument>& arguments);
  void add(std::function<void(Count)> step) { steps_.push_back(std::move(step)); }
  void add(const dnnl::primitive_desc& descriptor, const std::vector<Argument>& arguments) {
    add(bind(descriptor, arguments));
  }

  void evict_weights() override;
  std::vector<double> read(std::span<const Count> indices) override;
  [[nodiscard]] Account account() const override;

 private:
  void launch(Count copy) override;
  void convert(dnnl::memory from, dnnl::memory to);

  Problem problem_;
  dnnl::memory::data_type type_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::vector<Buffer> buffers_;
  std::vector<dnnl::memory> weights_;
  std::vector<std::function<void(Count)>> steps_;
  std::vector<std::string> kernels_;
  dnnl::memory output_;
  Desc stored_output_;
};

/// oneDNN's form of an activation; `none` is the identity.
struct EltwiseFunction {
  explicit EltwiseFunction(Activation act);
  dnnl::algorithm algorithm = dnnl::algorithm::eltwise_linear;
  float alpha = 0;
  float beta = 0;
};

/// Attributes that apply `act` inside a primitive.
[[nodiscard]] dnnl::primitive_attr fused(Activation act);

/// {batch, channels} and the last `rank` of `size`.
[[nodiscard]] Dims image_dims(Count batch, Count channels, int rank,
                              const std::array<Count, 3>& size);

/// A window's axes as oneDNN lists them.
struct WindowDims {
  explicit WindowDims(const Window& window);
  std::array<Count, 3> size{};
  Dims kernel, strides, gaps, before, after;
};

/// A gemm with one right operand, its rows as the pixels of a 1x1 convolution.
void build_as_convolution(const Gemm& gemm, Pipeline& pipeline);

void build(const Gemm& gemm, Pipeline& pipeline);
void build(const Conv& conv, Pipeline& pipeline);
void build(const Attention& attention, Pipeline& pipeline);
void build(const Recurrent& rnn, Pipeline& pipeline);
void build(const Pool& pool, Pipeline& pipeline);
void build(const Norm& norm, Pipeline& pipeline);
void build(const Eltwise& eltwise, Pipeline& pipeline);

}  // namespace ridgebench::cpu
