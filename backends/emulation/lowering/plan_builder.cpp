#include "backends/emulation/lowering/plan_builder.hpp"

#include <cmath>

namespace ridgebench::emulation {
namespace {

double quantum_for(double range, int bits) {
  return std::exp2(std::ceil(std::log2(std::max(range, 0x1p-30))) - bits);
}

bool is_simple(const Function& finish) {
  return finish.code != Opcode::multiply &&
         (finish.act == Activation::none || finish.act == Activation::relu);
}

}  // namespace

AxisSet Access::axes() const {
  AxisSet axes = 0;
  for (const Dim& dim : dims) {
    for (const auto& [axis, factor] : dim.terms) axes |= factor != 0 ? only(axis) : 0;
  }
  return axes;
}

Access dense(int tensor, std::vector<Dim> dims, Count offset) {
  Count stride = 1;
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) {
    dim->stride = stride;
    stride = product({stride, dim->limit});
  }
  return {tensor, std::move(dims), offset};
}

std::vector<Dim> followed_by(std::vector<Dim> dims, const Dim& last) {
  dims.push_back(last);
  return dims;
}

Encoding Numerics::between_jobs(double range) const {
  if (fixed_point) return {Element::int16, quantum_for(range, 15)};
  if (storage.element == Element::e4m3) return {Element::bf16};
  return {storage.integer() ? Element::f16 : storage.element};
}

Encoding Numerics::precise(double range) const {
  return fixed_point ? Encoding{Element::int32, quantum_for(range, 30)} : Encoding{Element::f32};
}

int PlanBuilder::add(JobTensor tensor) {
  plan_.tensors.push_back(std::move(tensor));
  return static_cast<int>(plan_.tensors.size()) - 1;
}

int PlanBuilder::stored(Role role, Count elements, double range,
                        std::function<double(Count)> initial) {
  const auto& chosen = role == Role::weights ? numerics.weights : numerics.activations;
  Encoding format{chosen.value_or(numerics.storage.element), problem.quantum({.range = range})};
  if (format.element == Element::int16) format.quantum /= 256;
  if (format.element == Element::e4m3) format.quantum = range / 256;  // It holds up to 448.
  if (format.element == Element::uint8) format.zero = 128;
  const double packed = role == Role::weights       ? packing.weights
                        : role == Role::activations ? packing.inputs
                                                    : 1;
  return add({role, format, elements, range, std::move(initial), packed});
}

int PlanBuilder::operand(int number, Role role) {
  const OperandValues& tensor = problem.operands()[number];
  return stored(role, tensor.elements, tensor.range,
                [&data = problem, number](Count i) { return data.value(number, i); });
}

int PlanBuilder::held(int number) {
  const int tensor = operand(number, Role::weights);
  if (!packing.kept_cache) plan_.tensors[tensor].role = Role::activations;
  plan_.tensors[tensor].packing = packing.kv_cache;
  return tensor;
}

// Wider operands are still requantised to the layer's own 8 bits. A product of fp8 gives 16.
int PlanBuilder::output() {
  const int tensor = stored(Role::activations, problem.output().elements, problem.output().range);
  plan_.tensors[tensor].packing = packing.outputs;
  Encoding& format = plan_.tensors[tensor].format;
  if (format.element == Element::int16) format = {Element::int8, problem.quantum(problem.output())};
  if (format.element == Element::e4m3) {
    format = {Element::bf16};
    plan_.tensors[tensor].packing /= 2;
  }
  return tensor;
}

// An epilogue that the chip cannot fuse becomes a vector job, with the sums in memory in between.
void PlanBuilder::then(Phase phase) {
  std::vector<Job> jobs;
  for (Job& job : phase.jobs) {
    auto* product = std::get_if<Contraction>(&job);
    if (product == nullptr || numerics.drains_any_function || is_simple(product->finish)) {
      jobs.push_back(std::move(job));
      continue;
    }
    const Contraction whole = *product;
    const JobTensor& result = plan_.tensors[whole.out.tensor];
    product->out.tensor = temporary(result.elements, numerics.precise(result.range), result.range);
    product->finish = {};
    product->extra.reset();
    Expression e = expression(along(kParallel, whole.extent));
    const int sums = e.load(product->out);
    e.store(whole.out, e.apply(whole.finish, sums, whole.extra ? e.load(*whole.extra) : -1));
    jobs.push_back(std::move(job));
    jobs.emplace_back(e.finish());
  }
  phase.jobs = std::move(jobs);
  plan_.phases.push_back(std::move(phase));
}

JobPlan PlanBuilder::finish(int output) {
  plan_.output = output;
  return std::move(plan_);
}

WindowLoops::WindowLoops(const Window& window, Count batch, const std::array<Count, 3>& output_size)
    : extent(shape_of({{kImage, batch}})), input{by(kImage, batch)}, output(input) {
  for (int i = 3 - window.rank; i < 3; ++i) {
    const WindowAxis& axis = window.axes[i];
    extent[kZ + i] = output_size[i];
    extent[kTapZ + i] = axis.kernel;
    input.push_back({axis.size, {{{kZ + i, axis.stride}, {kTapZ + i, axis.dilation}}}, -axis.pad});
    output.push_back(by(kZ + i, output_size[i]));
    taps.push_back(by(kTapZ + i, axis.kernel));
  }
}

std::vector<JobPlan> lower(const Problem& problem, const Packing& packing,
                           const Numerics& numerics) {
  return std::visit(
      [&](const auto& kind) { return lower(kind, PlanBuilder(problem, packing, numerics)); },
      problem.layer());
}

}  // namespace ridgebench::emulation
