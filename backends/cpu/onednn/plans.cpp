// oneDNN's first choice is often not its fastest kernel. Without AVX-512 its matmul packs the
// weights again at every call; its inner product and 1x1 convolutions keep them packed, and each
// blocks some shapes badly. Any of them can be twice as fast as another.
#include "backends/cpu/onednn/plans.hpp"

#include <algorithm>
#include <mutex>

#include "backends/cpu/onednn/products.hpp"
#include "models/counts.hpp"
#include "models/interruption.hpp"

namespace ridgebench::cpu {
namespace {

using Form = Plan::Form;

// A race holds all its plans in memory, and should take well under a second.
constexpr double kMostBytes = 64 * kMiB;
constexpr double kMostMacs = 1.2e9;
constexpr Count kMostSteps = 6;
constexpr int kFewestLaps = 3;
constexpr int kMostLaps = 15;
constexpr double kShortestRace = 0.03;
constexpr double kLongestRace = 0.6;
constexpr double kLaunchesPerRace = 8;   // Of the whole layer: a long one is worth a longer race.
constexpr double kForgetsCaches = 2e-3;  // A longer launch hardly notices what ran before it.

/// Whether oneDNN's kernels for that narrow dtype are missing, or would lose more than a rounding.
bool needs_f32(const OnednnLayer& layer, DType dtype) {
  const bool int8 = dtype == DType::int8;
  return dtype != DType::f32 &&
         std::visit(
             Overloaded{
                 // Split signs would turn a depthwise layer into a slow, grouped one.
                 [&](const Conv& conv) {
                   return int8 && !has_vnni() && conv.groups > 1 && conv.groups == conv.in;
                 },
                 [&](const Attention&) { return int8; },
                 [](const Norm& n) { return n.op == NormOp::softmax || n.op == NormOp::lrn; },
                 [&](const Eltwise& e) {
                   return int8 && e.op == EltwiseOp::none && e.act != Activation::none &&
                          e.act != Activation::relu;
                 },
                 [](const auto&) { return false; },
             },
             layer);
}

std::vector<Plan> plans_for(const OnednnLayer& layer, DType dtype) {
  if (needs_f32(layer, dtype)) return {{.widened = true}};
  if (const auto* conv = std::get_if<Conv>(&layer)) {
    std::vector<Plan> plans{{}};
    if (!conv->transposed) plans.push_back({Form::own, 1});
    // Some narrow kernels pad each group to a vector, and are hundreds of times slower than f32's.
    if (conv->groups > 1 && dtype != DType::f32) plans.push_back({.widened = true});
    return plans;
  }
  std::vector<Plan> products{{Form::inner_product}, {Form::convolution}, {Form::convolution, 1}};
  if (const auto* gemm = std::get_if<Gemm>(&layer); gemm != nullptr && is_one_product(*gemm)) {
    products.insert(products.begin(), Plan{});
    return products;
  }
  if (const auto* rnn = std::get_if<Recurrent>(&layer)) {
    // The recurrent primitives need a state as wide as the output, and round narrow gates.
    if (rnn->state == rnn->hidden && dtype == DType::f32) products.emplace_back();
    return products;
  }
  return {{}};
}

std::unique_ptr<Pipeline> make(const OnednnLayer& layer, const Request& request, Plan plan,
                               std::size_t plans) {
  try {
    auto pipeline = std::make_unique<Pipeline>(request, plan, static_cast<int>(plans));
    std::visit([&](const auto& kind) { build(kind, *pipeline); }, layer);
    return pipeline;
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
    if (error.status != dnnl_unimplemented) throw;
    return nullptr;
  }
}

Layer as_layer(const OnednnLayer& layer) {
  return std::visit([](const auto& kind) { return Layer(kind); }, layer);
}

bool fits_a_race(const OnednnLayer& layer) {
  const Counts counts = counts_of(as_layer(layer));
  return real(counts.macs) <= kMostMacs &&
         real(Kernel(as_layer(layer), {DType::f32}).bytes()) <= kMostBytes;
}

/// A part of a large layer, with the same depth of its sums.
OnednnLayer stand_in(OnednnLayer layer) {
  constexpr Count kShortestSide = 192;
  if (auto* gemm = std::get_if<Gemm>(&layer)) {
    gemm->m *= std::exchange(gemm->batch, 1);
    for (Count* side : {&gemm->m, &gemm->n}) {
      while (!fits_a_race(layer) && *side >= 2 * kShortestSide) *side /= 2;
    }
  } else if (auto* conv = std::get_if<Conv>(&layer)) {
    while (!fits_a_race(layer) && conv->batch > 1) conv->batch /= 2;
  } else if (auto* rnn = std::get_if<Recurrent>(&layer)) {
    rnn->directions = 1;
    rnn->steps = std::min(rnn->steps, kMostSteps);
    while (!fits_a_race(layer) && rnn->steps > 1) rnn->steps /= 2;
  }
  return layer;
}

struct Entrant {
  std::size_t plan;
  std::unique_ptr<Pipeline> pipeline;
  double time = 0;                  ///< In the latest lap.
  std::vector<double> handicaps{};  ///< In each lap, its time over the winner's.

  /// Returns the time that it spent.
  double run_lap(Cache cache) {
    stop_if_interrupted();
    const double warm_up = time < kForgetsCaches ? pipeline->run(1).value : 0;
    if (cache.cold()) pipeline->evict_weights();
    time = pipeline->run(1).value;
    return warm_up + time;
  }
};

/// The plans take turns, and each lap ranks them anew, so that the machine's own changes cancel.
std::size_t race(const OnednnLayer& layer, Request request, const std::vector<Plan>& plans) {
  const double whole =
      real(counts_of(request.problem.layer()).macs) / real(counts_of(as_layer(layer)).macs);
  request = {{as_layer(layer), {request.kernel.math}},
             request.cache,
             request.impl,
             request.threads,
             request.plan};
  request.cache.copies = std::min<Count>(request.cache.copies, 1);
  const Team team(request.threads);  // Restores the caller's threads, however the others end.
  std::vector<Entrant> field;
  for (std::size_t plan = 0; plan < plans.size(); ++plan) {
    auto pipeline = make(layer, request, plans[plan], plans.size());
    if (pipeline && !pipeline->uses_reference_code()) field.push_back({plan, std::move(pipeline)});
  }
  if (field.empty()) return 0;

  double spent = 0;
  double allowed = 0;
  for (int lap = 0; lap < kFewestLaps || (lap < kMostLaps && spent < allowed); ++lap) {
    for (Entrant& entrant : field) spent += entrant.run_lap(request.cache);
    const double least = std::ranges::min_element(field, {}, &Entrant::time)->time;
    for (Entrant& entrant : field) entrant.handicaps.push_back(entrant.time / least);
    allowed = std::clamp(kLaunchesPerRace * whole * least, kShortestRace, kLongestRace);
  }
  for (Entrant& entrant : field) std::ranges::sort(entrant.handicaps);
  const auto median = [](const Entrant& one) { return one.handicaps[one.handicaps.size() / 2]; };
  return std::ranges::min_element(field, {}, median)->plan;
}

std::size_t fastest(const OnednnLayer& layer, const Request& request,
                    const std::vector<Plan>& plans) {
  if (plans.size() == 1) return 0;
  const OnednnLayer part = stand_in(layer);
  if (!fits_a_race(part)) return 0;

  static std::mutex mutex;
  static std::map<std::string, std::size_t> winners;
  const std::scoped_lock lock(mutex);
  const std::string key = concat(to_text(as_layer(part)), ' ', request.problem.dtype(), ' ',
                                 request.threads, ' ', request.cache.cold());
  if (!winners.contains(key)) winners.emplace(key, race(part, request, plans));
  return winners[key];
}

}  // namespace

std::unique_ptr<Pipeline> best_pipeline(const OnednnLayer& layer, const Request& request) {
  const DType dtype = request.problem.dtype();
  const std::vector<Plan> plans = plans_for(layer, dtype);
  // A race on a part of the layer may not have met the whole one's lack of a kernel.
  std::vector<Plan> order = plans;
  const std::size_t chosen = request.plan ? *request.plan : fastest(layer, request, plans);
  std::swap(order.front(), order.at(chosen));
  if (dtype != DType::f32 && !plans.front().widened) {
    for (const Plan& plan : plans) order.push_back({plan.form, plan.kernel, true});
  }
  std::optional<Plan> slow;
  for (const Plan& plan : order) {
    auto pipeline = make(layer, request, plan, plans.size());
    if (pipeline && !pipeline->uses_reference_code()) return pipeline;
    if (pipeline && !slow) slow = plan;
  }
  return slow ? make(layer, request, *slow, plans.size()) : nullptr;
}

}  // namespace ridgebench::cpu
