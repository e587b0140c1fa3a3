#pragma once
#include <functional>
#include <vector>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/host_launcher.hpp"
#include "backends/cpu/onednn/terms.hpp"

namespace ridgebench::cpu {

/// One way to run a layer with oneDNN. Autotuning chooses among these.
struct OnednnPlan {
  /// The primitive that does a GEMM, or a recurrent layer's GEMMs. `own` is the one that oneDNN has
  /// for this kind of layer.
  enum class Form : std::uint8_t { own, inner_product, convolution };

  Form form = Form::own;
  int kernel = 0;        ///< An index into oneDNN's kernels for that primitive.
  bool widened = false;  ///< Computes in f32; converting the activations is timed too.
};

/// A layer as a sequence of oneDNN primitives. Activations stay as the layer stores them. Weights
/// are reordered, once and untimed, into the layouts that the primitives choose.
class Pipeline final : public HostLauncher {
 public:
  /// Its argument is the copy of the weights to use.
  using Stage = std::function<void(Count)>;

  /// One memory, or one for each copy of the weights.
  struct Argument {
    int role;
    std::vector<dnnl::memory> copies;
  };

  /// A primitive's attributes, and the memories to call it with.
  struct Call {
    dnnl::primitive_attr attributes{};
    std::vector<Argument> arguments{};
  };

  /// An operand, from one of its elements on.
  struct Slice {
    int operand = 0;
    Count first = 0;
  };

  Pipeline(const Request& request, OnednnPlan plan, int plans);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const OnednnPlan& plan() const { return plan_; }
  [[nodiscard]] const dnnl::engine& engine() const { return engine_; }

  /// The type that the primitives compute in.
  [[nodiscard]] Type type() const { return plan_.widened ? Type::f32 : stored_type_; }
  /// The quantisation step of an operand or of the output, as the primitives see it.
  [[nodiscard]] double quantum(int operand) const;
  [[nodiscard]] double output_quantum() const;

  [[nodiscard]] Desc any(const Dims& dims) const { return {dims, type(), Tag::any}; }
  [[nodiscard]] Desc plain(const Dims& dims) const { return row_major(dims, type()); }
  [[nodiscard]] Desc strided(const Dims& dims, const Dims& strides) const {
    return {dims, type(), strides};
  }
  /// {batch, channels, spatial...}, stored channels-last.
  [[nodiscard]] Desc channels_last(const Dims& dims) const;

  /// Zeroed memory.
  dnnl::memory allocate(const Desc& desc);
  /// The same bytes under another descriptor.
  [[nodiscard]] dnnl::memory view(const dnnl::memory& memory, const Desc& desc) const {
    return {desc, engine_, memory.get_data_handle()};
  }
  /// f32 values, from a function of the flat index.
  dnnl::memory floats(const Dims& dims, const std::function<double(Count)>& value);
  /// An input activation, filled with the problem's data, or with zeros if the layer lacks it.
  dnnl::memory input(int operand, const Desc& desc);
  /// Copies of weights, reordered from the layout `stored` to `wanted`. A nonzero `run` is for
  /// split signs (signs.hpp): `stored` is then twice as large, and every `run` elements are
  /// followed by their negations.
  std::vector<dnnl::memory> weights(Slice slice, const Desc& stored, const Desc& wanted,
                                    Count run = 0);
  /// An output in f32 that the layer stores narrower is converted after the last step.
  dnnl::memory output(const Desc& desc);
  /// Has each launch find an operand in `result`, which `output` gave, and work there in place.
  void start_from(int operand, const dnnl::memory& result);

  /// Sets an argument's quantisation scale.
  void scale(Call& call, int role, double quantum);

  Stage bind(const dnnl::primitive_desc& descriptor, const std::vector<Argument>& arguments);
  /// to = from x factor, in any layouts and types.
  Stage converter(const dnnl::memory& from, const dnnl::memory& to, double factor = 1);
  void add(Stage step) { stages_.push_back(std::move(step)); }
  void add(const dnnl::primitive_desc& descriptor, const std::vector<Argument>& arguments) {
    add(bind(descriptor, arguments));
  }

  void name_kernel(const std::string& name);
  void note(const std::string& text);
  void set_detail(const std::string& key, double value) { account_.details[key] = value; }
  void allow_early_rounding() { early_roundings_ = 1; }
  [[nodiscard]] bool uses_reference_code() const { return reference_; }

  void evict_weights() override;
  std::vector<double> read(std::span<const Count> indices) override;
  [[nodiscard]] Account account() const override { return account_; }
  [[nodiscard]] int plans() const override { return plans_; }
  [[nodiscard]] Count early_roundings() const override { return early_roundings_; }

 private:
  void launch(Count copy) override;
  /// Throws std::bad_alloc if there is no room. Blocked layouts and scratch space can be many times
  /// the layer's size, and the system would grant them and then kill the process.
  void reserve(Count bytes);

  Problem problem_;
  bool kept_cache_;  ///< Keys and values are evicted as weights are.
  OnednnPlan plan_;
  int plans_;
  Type stored_type_;
  double room_;  ///< Bytes.
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};  // On OpenMP, a primitive has finished when its call returns.
  std::vector<Buffer> buffers_;
  std::vector<dnnl::memory> weights_;
  std::vector<Stage> stages_;
  Stage narrow_output_;
  dnnl::memory output_;
  std::vector<std::string> kernels_;
  Account account_;
  bool reference_ = false;
  Count early_roundings_ = 0;
};

void build(const Gemm& gemm, Pipeline& pipeline);
void build(const Conv& conv, Pipeline& pipeline);
void build(const Attention& attention, Pipeline& pipeline);
void build(const Moe& moe, Pipeline& pipeline);
void build(const Recurrent& rnn, Pipeline& pipeline);
void build(const Pool& pool, Pipeline& pipeline);
void build(const Norm& norm, Pipeline& pipeline);
void build(const Eltwise& eltwise, Pipeline& pipeline);

}  // namespace ridgebench::cpu
