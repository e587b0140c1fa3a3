#include "backends/cpu/onednn/pipeline.hpp"

#include <algorithm>
#include <unordered_map>

#include "backends/cpu/conversions.hpp"
#include "backends/cpu/onednn/signs.hpp"
#include "backends/memory_limits.hpp"
#include "compiler/kept_cache.hpp"

namespace ridgebench::cpu {
namespace {

Count bytes_of(const Desc& desc) { return static_cast<Count>(desc.get_size()); }

/// to = from x factor, between `dtype` and f32 in one layout. oneDNN's reorder is slower at that.
Pipeline::Stage conversion(DType dtype, const dnnl::memory& from, const dnnl::memory& to,
                           double factor) {
  constexpr Count kParallelThreshold = 16384;
  return [dtype, in = static_cast<const std::byte*>(from.get_data_handle()),
          out = static_cast<std::byte*>(to.get_data_handle()), count = elements_of(to.get_desc()),
          widens = to.get_desc().get_data_type() == Type::f32,
          by = static_cast<float>(factor)](Count /*copy*/) {
#pragma omp parallel if (count >= kParallelThreshold)
    {
      const auto [begin, end] = ThreadRange(count);
      const Count offset = begin * element_size(dtype);
      if (widens) {
        widen(dtype, in + offset, reinterpret_cast<float*>(out) + begin, end - begin, by);
      } else {
        narrow(dtype, reinterpret_cast<const float*>(in) + begin, out + offset, end - begin, by);
      }
    }
  };
}

}  // namespace

Pipeline::Pipeline(const Request& request, OnednnPlan plan, int plans)
    : HostLauncher(request),
      problem_(request.problem),
      kept_cache_(reads_kept_cache(request.kernel)),
      plan_(plan),
      plans_(plans),
      stored_type_(type_of(problem_.dtype())),
      room_(available_memory()) {
  if (plan.widened) {
    name_kernel("in-f32");
    note(concat("oneDNN has no fast and exact ", problem_.dtype(),
                " kernel for this layer here, so it runs in f32, with the conversions timed"));
  }
}

double Pipeline::quantum(int operand) const {
  return plan_.widened ? 1 : problem_.quantum(problem_.operands()[operand]);
}

double Pipeline::output_quantum() const {
  return plan_.widened ? 1 : problem_.quantum(problem_.output());
}

Desc Pipeline::channels_last(const Dims& dims) const {
  return {dims, type(), std::array{Tag::nwc, Tag::nhwc, Tag::ndhwc}[dims.size() - 3]};
}

void Pipeline::reserve(Count bytes) {
  room_ -= real(bytes);
  if (room_ < 0) throw std::bad_alloc();
}

dnnl::memory Pipeline::allocate(const Desc& desc) {
  reserve(bytes_of(desc));
  // Buffers start on a page. Staggering them keeps a kernel's streams out of each other's cache
  // sets.
  const Count stagger = std::ssize(buffers_) % 8 * 5 * kCacheLine;
  buffers_.emplace_back(bytes_of(desc) + stagger + kCacheLine);
  return {desc, engine_, buffers_.back().data() + stagger};
}

dnnl::memory Pipeline::floats(const Dims& dims, const std::function<double(Count)>& value) {
  dnnl::memory memory = allocate(row_major(dims, Type::f32));
  auto* data = static_cast<float*>(memory.get_data_handle());
  const Count elements = elements_of(memory.get_desc());
  for (Count i = 0; i < elements; ++i) data[i] = static_cast<float>(value(i));
  return memory;
}

dnnl::memory Pipeline::input(int operand, const Desc& desc) {
  dnnl::memory stored = allocate(retyped(desc, stored_type_));
  fill_operand(problem_, operand, stored.get_data_handle());
  if (kept_cache_ && operand != operand::kInput) weights_.push_back(stored);
  if (!plan_.widened) return stored;
  dnnl::memory wide = allocate(desc);
  add(conversion(problem_.dtype(), stored, wide, problem_.quantum(problem_.operands()[operand])));
  return wide;
}

std::vector<dnnl::memory> Pipeline::weights(Slice slice, const Desc& stored, const Desc& wanted,
                                            Count run) {
  const Desc narrow = retyped(stored, stored_type_);
  const Count count = elements_of(stored) / (run > 0 ? 2 : 1);
  const Buffer original(bytes_of(narrow));
  fill_operand(problem_, slice.operand, slice.first, count, original.data());
  if (run > 0) append_negations(original.data<std::int8_t>(), count, run);

  const double factor =
      problem_.quantum(problem_.operands()[slice.operand]) / quantum(slice.operand);
  std::vector<dnnl::memory> loaded(copies());
  for (dnnl::memory& copy : loaded) {
    copy = allocate(wanted);
    converter({narrow, engine_, original.data()}, copy, factor)(0);
  }
  weights_.push_back(loaded.front());
  return loaded;
}

dnnl::memory Pipeline::output(const Desc& desc) {
  output_ = allocate(retyped(desc, stored_type_));
  if (desc.get_data_type() == stored_type_) return output_;
  dnnl::memory wide = allocate(desc);
  narrow_output_ =
      conversion(problem_.dtype(), wide, output_, 1 / problem_.quantum(problem_.output()));
  return wide;
}

void Pipeline::start_from(int operand, const dnnl::memory& result) {
  const dnnl::memory original = allocate(output_.get_desc());
  fill_operand(problem_, operand, original.get_data_handle());
  restore_with([from = static_cast<const std::byte*>(original.get_data_handle()),
                to = static_cast<std::byte*>(output_.get_data_handle()),
                bytes = bytes_of(original.get_desc())] {
#pragma omp parallel
    {
      const auto [begin, end] = ThreadRange(bytes);
      std::copy(from + begin, from + end, to + begin);
    }
  });
  if (plan_.widened) {
    add(conversion(problem_.dtype(), output_, result,
                   problem_.quantum(problem_.operands()[operand])));
  }
}

void Pipeline::scale(Call& call, int role, double quantum) {
  if (quantum == 1) return;
  call.attributes.set_scales_mask(role, 0);
  call.arguments.push_back(
      {DNNL_ARG_ATTR_SCALES | role, {floats({1}, [&](Count) { return quantum; })}});
}

Pipeline::Stage Pipeline::bind(const dnnl::primitive_desc& descriptor,
                               const std::vector<Argument>& arguments) {
  const std::string name = descriptor.impl_info_str();
  // oneDNN calls its general recurrent driver "ref", though it runs on the optimised products.
  const bool driver = descriptor.get_kind() == dnnl::primitive::kind::rnn && is_reference(name);
  name_kernel(driver ? "rnn:gemm" : name);
  reserve(descriptor.query_s64(dnnl::query::memory_consumption_s64));
  if (is_reference(name) && !driver) {
    reference_ = true;
    note("oneDNN fell back to its slow reference code for this shape");
  }
  std::vector<std::unordered_map<int, dnnl::memory>> by_copy(copies());
  for (std::size_t copy = 0; copy < by_copy.size(); ++copy) {
    for (const auto& [role, copies] : arguments) by_copy[copy][role] = copies[copy % copies.size()];
  }
  return [this, primitive = dnnl::primitive(descriptor), by_copy = std::move(by_copy)](Count copy) {
    primitive.execute(stream_, by_copy[copy]);
  };
}

Pipeline::Stage Pipeline::converter(const dnnl::memory& from, const dnnl::memory& to,
                                    double factor) {
  Call call;
  scale(call, DNNL_ARG_SRC, factor);
  std::unordered_map<int, dnnl::memory> arguments{{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}};
  for (const auto& [role, copies] : call.arguments) arguments[role] = copies.front();
  return
      [this, reorder = dnnl::reorder(from, to, call.attributes),
       arguments = std::move(arguments)](Count /*copy*/) { reorder.execute(stream_, arguments); };
}

void Pipeline::name_kernel(const std::string& name) {
  if (std::ranges::find(kernels_, name) == kernels_.end()) kernels_.push_back(name);
  account_.impl = "onednn:" + join(kernels_, "+");
}

void Pipeline::note(const std::string& text) {
  if (std::ranges::find(account_.notes, text) == account_.notes.end()) {
    account_.notes.push_back(text);
  }
}

void Pipeline::launch(Count copy) {
  for (const auto& step : stages_) step(copy);
  if (narrow_output_) narrow_output_(copy);
}

void Pipeline::evict_weights() {
  for (const auto& memory : weights_) {
    flush_from_caches(memory.get_data_handle(), bytes_of(memory.get_desc()));
  }
}

std::vector<double> Pipeline::read(std::span<const Count> indices) {
  return read_output(problem_, output_.get_data_handle(), indices);
}

}  // namespace ridgebench::cpu
