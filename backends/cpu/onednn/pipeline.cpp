#include "backends/cpu/onednn/pipeline.hpp"

#include <algorithm>

namespace ridgebench::cpu {
namespace {

using Type = dnnl::memory::data_type;

Type type_of(DType dtype) {
  return std::array{Type::f64, Type::f32, Type::f16, Type::bf16,
                    Type::s8}[static_cast<std::size_t>(dtype)];
}

Dims row_major(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (std::size_t i = dims.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * dims[i];
  return strides;
}

Count bytes_of(const Desc& desc) { return static_cast<Count>(desc.get_size()); }

}  // namespace

Pipeline::Pipeline(const Request& request)
    : HostLauncher(request), problem_(request.problem), type_(type_of(problem_.dtype())) {}

Desc Pipeline::plain(const Dims& dims) const { return strided(dims, row_major(dims)); }

Desc Pipeline::channels_last(const Dims& dims) const {
  return {dims, type_, std::array{Tag::nwc, Tag::nhwc, Tag::ndhwc}[dims.size() - 3]};
}

dnnl::memory Pipeline::allocate(const Desc& desc) {
  // Buffers start on a page. Staggering them keeps a kernel's streams out of each other's cache
  // sets.
  const Count stagger = std::ssize(buffers_) % 8 * 5 * kCacheLine;
  buffers_.emplace_back(bytes_of(desc) + stagger);
  return {desc, engine_, buffers_.back().data() + stagger};
}

dnnl::memory Pipeline::floats(const Dims& dims, const std::function<double(Count)>& value) {
  const Desc desc(dims, Type::f32, row_major(dims));
  dnnl::memory memory = allocate(desc);
  auto* data = static_cast<float*>(memory.get_data_handle());
  for (Count i = 0; i < bytes_of(desc) / 4; ++i) data[i] = static_cast<float>(value(i));
  return memory;
}

void Pipeline::convert(dnnl::memory from, dnnl::memory to) {
  dnnl::reorder(from, to).execute(stream_, from, to);
  stream_.wait();
}

dnnl::memory Pipeline::load(int operand, const Desc& stored, const Desc& wanted) {
  dnnl::memory memory = allocate(wanted);
  if (stored == wanted) {
    fill_operand(problem_, operand, memory.get_data_handle());
  } else {
    const Buffer original(bytes_of(stored));
    fill_operand(problem_, operand, original.data());
    convert({stored, engine_, original.data()}, memory);
  }
  return memory;
}

std::vector<dnnl::memory> Pipeline::load_weights(int operand, const Desc& stored,
                                                 const Desc& wanted) {
  std::vector<dnnl::memory> loaded;
  loaded.reserve(copies());
  for (Count copy = 0; copy < copies(); ++copy) loaded.push_back(load(operand, stored, wanted));
  weights_.push_back(loaded.front());
  return loaded;
}

dnnl::memory Pipeline::output(const Desc& stored, const Desc& wanted) {
  stored_output_ = stored;
  return output_ = allocate(wanted);
}

std::function<void(Count)> Pipeline::bind(const dnnl::primitive_desc& descriptor,
                                          const std::vector<Argument>& arguments) {
  if (std::ranges::find(kernels_, descriptor.impl_info_str()) == kernels_.end()) {
    kernels_.emplace_back(descriptor.impl_info_str());
  }
  std::vector<std::unordered_map<int, dnnl::memory>> by_copy(copies());
  for (std::size_t copy = 0; copy < by_copy.size(); ++copy) {
    for (const auto& [role, copies] : arguments) by_copy[copy][role] = copies[copy % copies.size()];
  }
  return [this, primitive = dnnl::primitive(descriptor), by_copy = std::move(by_copy)](Count copy) {
    primitive.execute(stream_, by_copy[copy]);
  };
}

void Pipeline::launch(Count copy) {
  for (const auto& step : steps_) step(copy);
  stream_.wait();
}

void Pipeline::evict_weights() {
  for (const auto& memory : weights_) {
    flush_from_caches(memory.get_data_handle(), bytes_of(memory.get_desc()));
  }
}

std::vector<double> Pipeline::read(std::span<const Count> indices) {
  const Buffer stored(bytes_of(stored_output_));
  convert(output_, {stored_output_, engine_, stored.data()});
  std::vector<double> values;
  values.reserve(indices.size());
  for (const Count index : indices)
    values.push_back(load_element(problem_.dtype(), stored.data(), index));
  return values;
}

Account Pipeline::account() const {
  Account account{"onednn:" + join(kernels_, "+")};
  // oneDNN calls its one recurrent driver "ref", though it runs on the optimised matrix products.
  const bool recurrent = std::holds_alternative<Recurrent>(problem_.layer());
  if (!recurrent &&
      std::ranges::any_of(kernels_, [](const auto& name) { return name.starts_with("ref"); })) {
    account.notes.emplace_back("oneDNN fell back to its slow reference code for this shape");
  }
  return account;
}

EltwiseFunction::EltwiseFunction(Activation act) {
  switch (act) {
    case Activation::none:
      alpha = 1;
      break;
    case Activation::relu:
      algorithm = dnnl::algorithm::eltwise_relu;
      break;
    case Activation::relu6:
      algorithm = dnnl::algorithm::eltwise_clip;
      beta = 6;
      break;
    case Activation::sigmoid:
      algorithm = dnnl::algorithm::eltwise_logistic;
      break;
    case Activation::tanh:
      algorithm = dnnl::algorithm::eltwise_tanh;
      break;
    case Activation::gelu:
      algorithm = dnnl::algorithm::eltwise_gelu_erf;
      break;
    case Activation::silu:
      algorithm = dnnl::algorithm::eltwise_swish;
      alpha = 1;
      break;
  }
}

dnnl::primitive_attr fused(Activation act) {
  dnnl::primitive_attr attributes;
  if (act != Activation::none) {
    const EltwiseFunction function(act);
    dnnl::post_ops operations;
    operations.append_eltwise(function.algorithm, function.alpha, function.beta);
    attributes.set_post_ops(operations);
  }
  return attributes;
}

Dims image_dims(Count batch, Count channels, int rank, const std::array<Count, 3>& size) {
  Dims dims{batch, channels};
  for (int axis = 3 - rank; axis < 3; ++axis) dims.push_back(size[axis]);
  return dims;
}

WindowDims::WindowDims(const Window& window) {
  for (int i = 3 - window.rank; i < 3; ++i) {
    const WindowAxis& axis = window.axes[i];
    size[i] = axis.size;
    kernel.push_back(axis.kernel);
    strides.push_back(axis.stride);
    gaps.push_back(axis.dilation - 1);
    before.push_back(axis.pad);
    after.push_back(axis.pad_end - axis.output_pad);
  }
}

}  // namespace ridgebench::cpu
