#include "backends/emulation/emulator.hpp"

#include "backends/emulation/breakdown.hpp"
#include "backends/memory_limits.hpp"

namespace ridgebench::emulation {
namespace {

bool is_wave(const Layer& layer) {
  const auto* stencil = std::get_if<Stencil>(&layer);
  return is_grid(layer) && (stencil == nullptr || stencil->form == StencilForm::wave);
}

/// Why a dtype cannot carry a simulation, or cannot carry it far.
std::optional<std::string> precision_caveat(const Problem& problem) {
  if (!is_grid(problem.layer()) || width_of(problem.dtype()) > 2) return std::nullopt;
  if (problem.dtype() != DType::int8) {
    return concat(problem.dtype(), " keeps ", precision_of(problem.dtype()),
                  " bits of each cell, so a long simulation drifts from the true one");
  }
  if (is_wave(problem.layer())) {
    return "a wave equation cannot be computed faithfully in int8: a step's change is below the "
           "rounding of 256 levels";
  }
  return "int8 rounds the weights to 1/128 and each cell to 256 levels at every step: a smoothing "
         "filter, not a faithful solver";
}

}  // namespace

Emulator::Emulator(Device device, ChipModel model)
    : Backend(std::move(device)), model_(std::make_shared<const ChipModel>(std::move(model))) {
  // Layers so large that they stream through every buffer, where smaller ones might stay resident.
  constexpr Count kLarge = Count{1} << 36U;
  const DType dtype = this->device().native_dtype;
  ChipModel strict = *model_;
  strict.targets.at(dtype).vector.multiplies = false;
  for (const Layer& layer :
       {Layer{Gemm{.m = kLarge, .n = 1, .k = 1, .bias = true}}, Layer{Eltwise{.size = kLarge}}}) {
    const Request request{Problem(layer, dtype)};
    const auto compiled = compile(strict, request, false);
    if (const auto* refusal = std::get_if<Refusal>(&compiled)) throw InputError(refusal->reason);
  }
}

std::vector<std::string> Emulator::implementations(const Layer& /*layer*/) const {
  return {model_->impl};
}

Answer Emulator::prepare(const Request& request) const {
  const Problem& problem = request.problem;
  const auto target = model_->targets.find(problem.dtype());
  if (target == model_->targets.end()) {
    std::vector<std::string> known;
    for (const auto& [dtype, unused] : model_->targets) known.emplace_back(name_of(dtype));
    return Refusal{
        concat(device().name, " has no ", problem.dtype(), "; it computes in ", join(known, ", "))};
  }
  const auto caveat = precision_caveat(problem);
  if (caveat && problem.dtype() == DType::int8 && is_wave(problem.layer())) return Refusal{*caveat};

  std::variant<Refusal, Compiled> answer;
  try {
    answer = compile(*model_, request, false);
  } catch (const InputError& limit) {
    return Refusal{limit.what()};
  }
  if (const auto* refusal = std::get_if<Refusal>(&answer)) return *refusal;
  const auto& compiled = std::get<Compiled>(answer);
  double in_memory = 0;
  for (const auto& [home, region] : compiled.placed)
    in_memory += home == Home::dram ? real(region.bytes) : 0;
  if (auto refusal = refuse_if_too_large(in_memory, device())) return *refusal;

  Account account{concat(model_->impl, compiled.multiplies_on_matrix_unit ? ":matrix" : ":vector",
                         compiled.plan.name.empty() ? "" : ":", compiled.plan.name),
                  model_->notes ? model_->notes(compiled, request) : std::vector<std::string>{},
                  breakdown(compiled, target->second, problem)};
  if (caveat) account.notes.push_back(*caveat);
  return Prediction{.account = std::move(account),
                    .time = {compiled.ticks / model_->clock_hz},
                    .residence = compiled.residence,
                    .cycles = static_cast<Count>(compiled.ticks),
                    .compute = [model = model_, request](std::span<const Count> indices) {
                      return run_for_values(std::get<Compiled>(compile(*model, request, true)),
                                            model->targets.at(request.problem.dtype()).machine,
                                            indices);
                    }};
}

std::variant<Refusal, Compiled> compile(const ChipModel& model, const Request& request,
                                        bool with_operations) {
  return compile(
      request.problem, model.targets.at(request.problem.dtype()),
      [&](const Plan& plan) { return model.place(plan, request); }, with_operations);
}

DeviceEntry emulated(Device device, ChipModel (*model)(const Device&)) {
  device.provenance = Provenance::emulated;
  return {std::move(device),
          [model](const Device& chip) { return std::make_unique<Emulator>(chip, model(chip)); }};
}

BufferSpec buffer_of(const Device& device, std::string name, std::string key, double unit) {
  const auto bytes = static_cast<Count>(device[key] * unit);
  return {std::move(name), bytes, std::move(key)};
}

Format format_of(DType dtype) {
  return {std::map<DType, Element>{{DType::f32, Element::f32},
                                   {DType::f16, Element::f16},
                                   {DType::bf16, Element::bf16},
                                   {DType::int8, Element::int8}}
              .at(dtype)};
}

Placement behind_cache(const Plan& plan, Residence residence, double cache_bytes) {
  Placement placement{{}, residence};
  for (const Tensor& tensor : plan.tensors) {
    const std::size_t level =
        tensor.role == Role::weights ? residence.weights : residence.activations;
    const bool cached =
        cache_bytes > 0 &&
        (tensor.role == Role::temporary ? real(tensor.bytes()) <= cache_bytes / 2 : level == 0);
    placement.homes.push_back(cached ? Home::cache : Home::dram);
  }
  return placement;
}

}  // namespace ridgebench::emulation
