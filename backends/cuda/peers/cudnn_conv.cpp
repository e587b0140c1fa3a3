// Convolutions through cuDNN, channels last.
#include <numeric>

#include "backends/cuda/peers/cudnn.hpp"

namespace ridgebench::cuda::cudnn {
namespace {

struct Algorithm {
  const char* name;
  cudnnConvolutionFwdAlgo_t id;
};

// Winograd and FFT are left out: they do different arithmetic, whose rounding would fail the check.
constexpr std::array kAlgorithms{
    Algorithm{"precomputed-gemm", CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM},
    Algorithm{"implicit-gemm", CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM},
};

void require_expressible(const Conv& conv) {
  if (conv.transposed) throw Unsupported("the cuDNN peer has no deconvolution");
  for (WindowAxis axis : conv.window.axes) {
    const Count cells = axis.output();
    axis.pad_end = axis.pad;
    if (axis.span() > axis.size + 2 * axis.pad || axis.output() != cells) {
      throw Unsupported("cuDNN pads both ends of an axis alike");
    }
  }
}

/// int8 needs channels in multiples of 4, so groups of zeros are added.
Count padded_groups(const Conv& conv, DType dtype) {
  if (conv.groups == 1 || dtype != DType::int8) return conv.groups;
  return round_up(conv.groups, 4 / std::gcd(Count{4}, std::gcd(conv.in, conv.out) / conv.groups));
}

class Convolution {
 public:
  Convolution(Job& job, const Conv& conv) : job_(job), first_axis_(conv.window.rank == 3 ? 0 : 1) {
    check(cudnnSetStream(library_.get(), job.stream()), "taking the stream");
    // Padding the channels with zeros, as our kernels do, lets cuDNN use tensor cores. Grouped
    // convolutions cannot be padded.
    const Count groups = padded_groups(conv, job.dtype());
    const Count in = groups == 1 ? job.padded(conv.in) : conv.in / conv.groups * groups;
    const Count out = groups == 1 ? job.padded(conv.out) : conv.out / conv.groups * groups;
    describe(conv, in, out, groups);

    const Count taps = conv.window.taps();
    const Count inputs = conv.in / conv.groups;
    const auto filter_row = [=](Count row) {
      return row < conv.out * taps ? row * inputs : Rows::kZeros;
    };
    weights_ = job.weights(operand::kWeights, {out * taps, inputs, filter_row, 1, in / groups});
    input_ = job.input(operand::kInput,
                       {.count = conv.batch * conv.window.cells(), .width = conv.in, .pitch = in});
    const Rows pixels{
        .count = job.problem().output().elements / conv.out, .width = conv.out, .pitch = out};
    output_ = {job.scratch(round_up(job.bytes(pixels), kChunkBytes)), job.bytes(pixels)};
    job.set_output(output_.data, pixels);
    prepare_epilogue(conv, out);
    // The addend cannot be the output, whose initial NaNs would survive a factor of zero.
    if (can_fuse()) no_addend_ = job.zeros(output_.bytes);
  }

  /// Throws Unsupported if cuDNN has no such algorithm for this layer.
  [[nodiscard]] Region make_workspace(const Algorithm& algorithm, bool fused) const {
    std::size_t bytes = 0;
    check(
        cudnnGetConvolutionForwardWorkspaceSize(library_.get(), x_.get(), filter_.get(),
                                                convolution_.get(), y_.get(), algorithm.id, &bytes),
        "sizing a workspace");
    const Region workspace{job_.scratch(static_cast<Count>(bytes)), static_cast<Count>(bytes)};
    enqueue(algorithm, fused, workspace, 0);  // Only a call shows whether it can fuse.
    return workspace;
  }

  [[nodiscard]] bool can_fuse() const { return bias_ != nullptr || act_ == Activation::relu; }

  void enqueue(const Algorithm& algorithm, bool fused, const Region& workspace, Count copy) const {
    if (fused) {
      check(cudnnConvolutionBiasActivationForward(
                library_.get(), factor(scale_), x_.get(), input_, filter_.get(),
                weights_.copy(copy), convolution_.get(), algorithm.id, workspace.data,
                workspace.bytes, &kZero, y_.get(), no_addend_, bias_shape_.get(),
                bias_ != nullptr ? bias_ : no_bias_, activation_.get(), y_.get(), output_.data),
            "convolving");
    } else {
      check(
          cudnnConvolutionForward(library_.get(), factor(scale_), x_.get(), input_, filter_.get(),
                                  weights_.copy(copy), convolution_.get(), algorithm.id,
                                  workspace.data, workspace.bytes, &kZero, y_.get(), output_.data),
          "convolving");
      if (bias_ != nullptr) add_bias();
    }
    if (act_ != Activation::none && (!fused || act_ != Activation::relu)) {
      enqueue_activation(job_, output_.data, output_.bytes, act_, job_.stream());
    }
  }

 private:
  static constexpr double kZero = 0;  // Zero as a float too.
  static constexpr double kWideOne = 1;
  static constexpr float kOne = 1;

  /// cuDNN reads a factor as a double in f64, where ours are all 1, and else as a float.
  [[nodiscard]] const void* factor(const float& value) const {
    return job_.dtype() == DType::f64 ? static_cast<const void*>(&kWideOne) : &value;
  }

  /// `leading`, followed by the spatial axes, of which cuDNN takes two or three.
  [[nodiscard]] std::vector<int> extents(std::vector<int> leading, const Axes& axes) const {
    const std::array all{axes.z, axes.y, axes.x};
    leading.insert(leading.end(), all.begin() + first_axis_, all.end());
    return leading;
  }

  void describe_tensor(const TensorDescriptor& tensor, DType dtype, Count batch, Count channels,
                       const Axes& size) const {
    const std::vector<int> shape = extents({to_int(batch), to_int(channels)}, size);
    (void)to_int(product({batch, channels, volume(size)}));
    check(cudnnSetTensorNdDescriptorEx(tensor.get(), CUDNN_TENSOR_NHWC, data_type(dtype),
                                       static_cast<int>(shape.size()), shape.data()),
          "describing a tensor");
  }

  void describe(const Conv& conv, Count in, Count out, Count groups) const {
    const DType dtype = job_.dtype();
    const auto axes = [&](Count WindowAxis::* member) { return to_axes(conv.window, member); };
    describe_tensor(x_, dtype, conv.batch, in, axes(&WindowAxis::size));
    describe_tensor(y_, dtype, conv.batch, out, to_axes(conv.output_size()));
    const auto shape = extents({to_int(out), to_int(in / groups)}, axes(&WindowAxis::kernel));
    check(cudnnSetFilterNdDescriptor(filter_.get(), data_type(dtype), CUDNN_TENSOR_NHWC,
                                     static_cast<int>(shape.size()), shape.data()),
          "describing the filters");
    const auto sums = dtype == DType::int8 ? CUDNN_DATA_INT32 : data_type(job_.real_dtype());
    check(cudnnSetConvolutionNdDescriptor(
              convolution_.get(), 3 - first_axis_, extents({}, axes(&WindowAxis::pad)).data(),
              extents({}, axes(&WindowAxis::stride)).data(),
              extents({}, axes(&WindowAxis::dilation)).data(), CUDNN_CROSS_CORRELATION, sums),
          "describing a convolution");
    check(cudnnSetConvolutionGroupCount(convolution_.get(), to_int(groups)), "setting groups");
    check(cudnnSetConvolutionMathType(convolution_.get(), math_type(dtype)), "setting the math");
  }

  void prepare_epilogue(const Conv& conv, Count out) {
    const GpuEpilogue epilogue = job_.epilogue(conv.act);
    const bool integer = job_.dtype() == DType::int8;
    scale_ = epilogue.scale * epilogue.out_scale;
    act_ = conv.act;
    describe_tensor(bias_shape_, integer ? DType::f32 : job_.dtype(), 1, out, {1, 1, 1});
    no_bias_ = job_.zeros(out * element_size(job_.real_dtype()));
    if (const Rows row{.width = conv.out, .pitch = job_.padded(out)}; conv.bias) {
      bias_ = integer ? job_.reals(operand::kBias, row, epilogue.out_scale)
                      : job_.input(operand::kBias, row);
      job_.early_roundings = 1;  // Even a fused call may store the sum before it adds the bias.
    }
    const bool relu = act_ == Activation::relu;
    check(cudnnSetActivationDescriptor(activation_.get(),
                                       relu ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
                                       CUDNN_NOT_PROPAGATE_NAN, 0),
          "describing an activation");
    if (!relu && act_ != Activation::none) note_unfused(job_, act_);
  }

  void add_bias() const {
    if (job_.dtype() == DType::int8)
      throw Unsupported("cuDNN adds a bias to int8 only in a fused call");
    check(cudnnAddTensor(library_.get(), factor(kOne), bias_shape_.get(), bias_, factor(kOne),
                         y_.get(), output_.data),
          "adding the bias");
  }

  Job& job_;
  int first_axis_;
  Library library_;
  TensorDescriptor x_;
  TensorDescriptor y_;
  TensorDescriptor bias_shape_;
  Object<cudnnFilterDescriptor_t, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor>
      filter_;
  Object<cudnnConvolutionDescriptor_t, cudnnCreateConvolutionDescriptor,
         cudnnDestroyConvolutionDescriptor>
      convolution_;
  Object<cudnnActivationDescriptor_t, cudnnCreateActivationDescriptor,
         cudnnDestroyActivationDescriptor>
      activation_;
  Weights weights_;
  const void* input_ = nullptr;
  const void* bias_ = nullptr;
  const void* no_bias_ = nullptr;
  const void* no_addend_ = nullptr;
  Region output_;
  float scale_ = 1;
  Activation act_ = Activation::none;
};

}  // namespace

void plan_conv(Job& job, const Conv& conv) {
  require_expressible(conv);
  const auto convolution = std::make_shared<Convolution>(job, conv);
  AcceptedPlans accepted(job);
  const auto offer = [&](const Algorithm& algorithm, bool fused) {
    accepted.add(concat(algorithm.name, fused ? "/fused" : ""), [&] {
      const Region workspace = convolution->make_workspace(algorithm, fused);
      return [=](cudaStream_t, Count copy) {
        convolution->enqueue(algorithm, fused, workspace, copy);
      };
    });
  };
  // No other algorithm fuses only a bias.
  if (convolution->can_fuse()) offer(kAlgorithms[0], true);
  for (const Algorithm& algorithm : kAlgorithms) offer(algorithm, false);
  accepted.close();
}

}  // namespace ridgebench::cuda::cudnn
