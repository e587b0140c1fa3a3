// oneDNN's first choice is often not its fastest kernel. Without AVX-512 its matmul packs the
// weights again at every call; its inner product and 1x1 convolutions keep them packed, and each
// blocks some shapes badly. Any of them can be twice as fast as another.
#include "backends/cpu/onednn/plans.hpp"

#include <algorithm>
#include <limits>
#include <mutex>

#include "backends/cpu/onednn/products.hpp"
#include "models/counts.hpp"
#include "models/interruption.hpp"

namespace ridgebench::cpu {
namespace {

using Form = OnednnPlan::Form;

// Autotuning holds all the plans in memory at once, and should take well under a second.
constexpr double kMostBytes = 64 * kMiB;
constexpr double kMostMacs = 1.2e9;
constexpr Count kMostSteps = 6;
constexpr int kFewestRounds = 3;
constexpr int kMostRounds = 15;
constexpr double kShortestTuning = 0.03;
constexpr double kLongestTuning = 0.6;
// Tuning may take as long as this many launches of the whole layer.
constexpr double kTuningLaunches = 8;
constexpr double kWarmUpBelow = 2e-3;  // Seconds. A longer launch needs no warm-up.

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

std::vector<OnednnPlan> plans_for(const OnednnLayer& layer, DType dtype) {
  if (needs_f32(layer, dtype)) return {{.widened = true}};
  if (const auto* conv = std::get_if<Conv>(&layer)) {
    std::vector<OnednnPlan> plans{{}};
    // In int8 the second kernel may be one for processors without VNNI, whose sums are not exact.
    if (!conv->transposed && dtype != DType::int8) plans.push_back({Form::own, 1});
    // Some narrow kernels pad each group to a vector, and are hundreds of times slower than f32's.
    if (conv->groups > 1 && dtype != DType::f32) plans.push_back({.widened = true});
    return plans;
  }
  std::vector<OnednnPlan> products{{Form::inner_product}, {Form::convolution}};
  const auto* gemm = std::get_if<Gemm>(&layer);
  if (gemm != nullptr ? is_one_product(*gemm) : std::holds_alternative<Moe>(layer)) {
    products.insert(products.begin(), OnednnPlan{});
    return products;
  }
  if (const auto* rnn = std::get_if<Recurrent>(&layer)) {
    // The recurrent primitives need a state as wide as the output, and round narrow gates.
    if (rnn->state == rnn->hidden && dtype == DType::f32) products.emplace_back();
    return products;
  }
  return {{}};
}

std::unique_ptr<Pipeline> make(const OnednnLayer& layer, const Request& request, OnednnPlan plan,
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

bool is_quick_to_tune(const OnednnLayer& layer) {
  const Counts counts = counts_of(as_layer(layer));
  return real(counts.macs) <= kMostMacs &&
         real(Kernel(as_layer(layer), {DType::f32}).bytes()) <= kMostBytes;
}

/// A smaller layer to tune on in place of a large one, with the same reduction depth.
OnednnLayer tuning_layer(OnednnLayer layer) {
  constexpr Count kShortestSide = 192;
  if (const auto* moe = std::get_if<Moe>(&layer))
    layer = Gemm{.m = moe->groups().front().rows, .n = moe->intermediate, .k = moe->hidden};
  if (auto* gemm = std::get_if<Gemm>(&layer)) {
    gemm->m *= std::exchange(gemm->batch, 1);
    for (Count* side : {&gemm->m, &gemm->n}) {
      while (!is_quick_to_tune(layer) && *side >= 2 * kShortestSide) *side /= 2;
    }
  } else if (auto* conv = std::get_if<Conv>(&layer)) {
    while (!is_quick_to_tune(layer) && conv->batch > 1) conv->batch /= 2;
  } else if (auto* rnn = std::get_if<Recurrent>(&layer)) {
    rnn->directions = 1;
    rnn->steps = std::min(rnn->steps, kMostSteps);
    while (!is_quick_to_tune(layer) && rnn->steps > 1) rnn->steps /= 2;
  }
  return layer;
}

struct TimedPlan {
  std::size_t plan;
  std::unique_ptr<Pipeline> pipeline;
  double time = 0;  ///< In the latest round.
  double least = std::numeric_limits<double>::infinity();

  /// Returns the time that it spent.
  double run_round(Cache cache) {
    stop_if_interrupted();
    const double warm_up = time < kWarmUpBelow ? pipeline->run(1).value : 0;
    if (cache.cold()) pipeline->evict_weights();
    time = pipeline->run(1).value;
    least = std::min(least, time);
    return warm_up + time;
  }
};

/// Times the plans in interleaved rounds. Each is rated by its fastest launch, because other
/// processes only ever add time, and may do so in most rounds.
std::size_t autotune(const OnednnLayer& layer, Request request,
                     const std::vector<OnednnPlan>& plans) {
  const double whole =
      real(counts_of(request.problem.layer()).macs) / real(counts_of(as_layer(layer)).macs);
  request = {{as_layer(layer), {request.kernel.math}},
             request.cache,
             request.impl,
             request.threads,
             request.plan};
  request.cache.copies = std::min<Count>(request.cache.copies, 1);
  const Team team(request.threads);  // Restores the caller's threads, however the others end.
  std::vector<TimedPlan> candidates;
  for (std::size_t plan = 0; plan < plans.size(); ++plan) {
    auto pipeline = make(layer, request, plans[plan], plans.size());
    if (pipeline && !pipeline->uses_reference_code())
      candidates.push_back({plan, std::move(pipeline)});
  }
  if (candidates.empty()) return 0;

  const auto best = [&]() -> const TimedPlan& {
    return *std::ranges::min_element(candidates, {}, &TimedPlan::least);
  };
  double spent = 0;
  double allowed = 0;
  for (int round = 0; round < kFewestRounds || (round < kMostRounds && spent < allowed); ++round) {
    for (TimedPlan& timed : candidates) spent += timed.run_round(request.cache);
    allowed = std::clamp(kTuningLaunches * whole * best().least, kShortestTuning, kLongestTuning);
  }
  return best().plan;
}

std::size_t fastest(const OnednnLayer& layer, const Request& request,
                    const std::vector<OnednnPlan>& plans) {
  if (plans.size() == 1) return 0;
  const OnednnLayer part = tuning_layer(layer);
  if (!is_quick_to_tune(part)) return 0;

  static std::mutex mutex;
  static std::map<std::string, std::size_t> winners;
  const std::scoped_lock lock(mutex);
  // A residual is not in a layer's text, but shows in its count of inputs.
  const std::string key =
      concat(to_text(as_layer(part)), ' ', counts_of(as_layer(part)).inputs, ' ',
             request.problem.dtype(), ' ', request.threads, ' ', request.cache.cold());
  if (!winners.contains(key)) winners.emplace(key, autotune(part, request, plans));
  return winners[key];
}

}  // namespace

std::unique_ptr<Pipeline> best_pipeline(const OnednnLayer& layer, const Request& request) {
  const DType dtype = request.problem.dtype();
  const std::vector<OnednnPlan> plans = plans_for(layer, dtype);
  // The winner on the smaller layer may have no kernel for the whole one, so the other plans follow
  // it.
  std::vector<OnednnPlan> order = plans;
  const std::size_t chosen = request.plan ? *request.plan : fastest(layer, request, plans);
  std::swap(order.front(), order.at(chosen));
  if (dtype != DType::f32 && !plans.front().widened) {
    for (const OnednnPlan& plan : plans) order.push_back({plan.form, plan.kernel, true});
  }
  std::optional<OnednnPlan> slow;
  for (const OnednnPlan& plan : order) {
    auto pipeline = make(layer, request, plan, plans.size());
    if (pipeline && !pipeline->uses_reference_code()) return pipeline;
    if (pipeline && !slow) slow = plan;
  }
  return slow ? make(layer, request, *slow, plans.size()) : nullptr;
}

}  // namespace ridgebench::cpu
