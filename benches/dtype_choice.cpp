#include "benches/dtype_choice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace ridgebench {
namespace {

/// How dtypes are tried against each other.
struct TrialRules {
  std::size_t most_layers;  ///< If there are more distinct layers, a sample stands for all.
  double longest_layer_s;   ///< A layer that takes longer even at its roof is left out.
  double to_win;            ///< The share of the best time so far that a rival must come under.
};

constexpr double kNoLimit = std::numeric_limits<double>::infinity();
constexpr TrialRules kPredictedTrial{256, kNoLimit, 1};
// Brief timings are noisy, and the dtype should be the same from run to run.
constexpr TrialRules kMeasuredTrial{32, 0.25, 0.9};

/// A layer that stands for those like it.
struct TrialLayer {
  const PlanNode* node = nullptr;
  OwnFormats own{};
  double roof_s = 0;
  double weight = 0;  ///< How many executions of it they are worth.
  double best_s = 0;  ///< Its weighted time in the best dtype so far; infinite if it has none.

  [[nodiscard]] Kernel kernel(const FormatChoice& formats) const {
    return kernel_of(*node, own, precision_of(node->layer, own, formats));
  }
};

/// Fewer layers without a time are better, and then less time.
using TrialTotal = std::pair<std::size_t, double>;

std::vector<TrialLayer> distinct_layers(const Plan& plan, bool stencils,
                                        const FormatChoice& formats, const Roofs& roofs,
                                        const TrialRules& rules) {
  std::vector<TrialLayer> layers;
  std::map<std::size_t, std::size_t> positions;
  const auto alike = first_alike(plan, true);
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    const PlanNode& node = plan.nodes[i];
    if (is_grid(node.layer) != stencils) continue;
    const auto [position, added] = positions.try_emplace(alike[i], layers.size());
    if (added) {
      TrialLayer& layer = layers.emplace_back(TrialLayer{&node, own_formats(plan.tensors, node)});
      const Kernel kernel = layer.kernel(formats);
      const Roof roof = roof_of(kernel, roofs, residence_in(roofs.levels, kernel, {}));
      layer.roof_s = roof.seconds() + roofs.launch.value * real(serial_steps(node.layer));
    }
    layers[position->second].weight += real(node.count);
  }
  std::erase_if(layers,
                [&](const TrialLayer& each) { return each.roof_s > rules.longest_layer_s; });
  return layers;
}

/// About `most` of the layers. Each stands for the next few of its kind by cost, in proportion to
/// their roofs.
std::vector<TrialLayer> sample_of(std::vector<TrialLayer> layers, std::size_t most) {
  const auto kind = [&](const TrialLayer& each) { return kind_of(each.node->layer); };
  std::ranges::stable_sort(layers, {}, [&](const TrialLayer& each) {
    return std::pair(kind(each), -each.roof_s * each.weight);
  });
  const std::size_t stride = (layers.size() + most - 1) / most;
  std::vector<TrialLayer> sample;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (i % stride == 0 || kind(layers[i]) != kind(sample.back())) {
      sample.push_back(layers[i]);
    } else {
      sample.back().weight += layers[i].weight * layers[i].roof_s / sample.back().roof_s;
    }
  }
  return sample;
}

/// The workload's total in one dtype after another.
class DTypeTrial {
 public:
  DTypeTrial(std::vector<TrialLayer> layers, double to_win)
      : layers_(std::move(layers)), to_win_(to_win) {}

  /// Whether a layer gave wrong values in the latest dtype.
  [[nodiscard]] bool failed() const { return failed_; }

  /// Whether the dtype is the best so far. It stops once the remaining layers could not
  /// make it so even at their roofs, with their activations in the fastest memory.
  bool wins(const Runner& runner, const Roofs& roofs, DType dtype, double surcharge_s) {
    const Residence nearest{.weights = runner.options().cache.cold() ? roofs.levels.size() - 1 : 0};
    const FormatChoice formats = runner.formats(dtype);
    const auto least_s = [&](const TrialLayer& each) {
      const Roof roof = roof_of(each.kernel(formats), roofs, nearest);
      return each.weight * (roofs.launch.value + roof.seconds());
    };
    std::vector<TrialLayer> layers = layers_;
    TrialTotal total{0, surcharge_s};
    for (const TrialLayer& each : layers) total.second += least_s(each);
    failed_ = false;
    for (TrialLayer& each : layers) {
      if (total >= to_beat_) return false;
      each.best_s = kNoLimit;
      const std::array run{KernelRun{each.node, dtype, true, each.own}};
      runner.run(run, [&](std::size_t /*position*/, const std::vector<Record>& records) {
        for (const Record& record : records) {
          each.best_s = std::min(each.best_s, each.weight * record.time_s.value_or(kNoLimit));
          failed_ = failed_ || record.status == Status::failed;
        }
      });
      total.second -= least_s(each);
      if (std::isinf(each.best_s)) {
        ++total.first;
      } else {
        total.second += each.best_s;
      }
    }
    if (total >= to_beat_) return false;
    // Equal times must not differ by their rounding.
    to_beat_ = {total.first, total.second * to_win_ * (1 - 1e-9)};
    // A slower dtype shows soonest on the costliest layers.
    std::ranges::stable_sort(layers, std::greater{}, &TrialLayer::best_s);
    layers_ = std::move(layers);
    return true;
  }

 private:
  std::vector<TrialLayer> layers_;
  double to_win_;
  TrialTotal to_beat_{std::numeric_limits<std::size_t>::max(), kNoLimit};
  bool failed_ = false;
};

/// Emulating takes long. Padding may favour a wider dtype on a layer or two, but on a whole network
/// none beats the native one unless it is narrower or has a higher peak.
void drop_hopeless(std::vector<DType>& dtypes, const Plan& plan, const Device& device,
                   const Roofs& roofs) {
  constexpr std::size_t kWholeNetwork = 16;
  const DType native = device.native_dtype;
  if (device.provenance != Provenance::emulated || plan.nodes.size() < kWholeNetwork ||
      std::ranges::count(dtypes, native) == 0)
    return;
  std::erase_if(dtypes, [&](DType dtype) {
    return dtype != native && format_of(dtype).bits >= format_of(native).bits &&
           roofs.compute.at(dtype) <= roofs.compute.at(native);
  });
}

std::optional<DType> fastest_for(const Plan& plan, const Runner& runner, bool stencils,
                                 const Surcharge& surcharge) {
  const auto precision = runner.options().precision_for(stencils);
  const auto& roofs = runner.roofs();
  // A processor's narrow dtypes are for neural layers, so its stencils have no choice.
  if (!precision || !roofs || (stencils && runner.backend().threads(0)))
    return runner.default_dtype(stencils);
  std::vector<DType> dtypes = dtypes_by_peak(*roofs, *precision);
  if (stencils) std::erase_if(dtypes, is_for_products_only);
  if (dtypes.empty()) {
    // A chip with only int8 runs a source that is in int8 anyway.
    const bool in_int8 = !stencils && runner.options().keeps_own_formats() &&
                         std::ranges::count(plan.nodes, DType::int8, &PlanNode::math) > 0;
    return in_int8 ? std::optional(DType::int8) : std::nullopt;
  }

  const bool measured = runner.backend().device().provenance == Provenance::measured;
  const auto extra_s = [&](DType dtype) { return surcharge ? surcharge(dtype) : 0; };
  const auto bits = [](DType dtype) { return format_of(dtype).bits; };
  // If all are ruled out, the narrowest come nearest.
  const int narrowest = bits(std::ranges::min(dtypes, {}, bits));
  std::erase_if(dtypes, [&](DType dtype) {
    // No real device is clearly faster in f64 than in f32, so it is not worth the timing.
    return bits(dtype) > narrowest &&
           (std::isinf(extra_s(dtype)) || (measured && dtype == DType::f64));
  });
  if (!stencils) drop_hopeless(dtypes, plan, runner.backend().device(), *roofs);
  DType best = dtypes.front();
  if (dtypes.size() == 1) return best;

  const TrialRules& rules = measured ? kMeasuredTrial : kPredictedTrial;
  auto layers = distinct_layers(plan, stencils, runner.formats(best), *roofs, rules);
  if (layers.empty()) return best;
  DTypeTrial trial(sample_of(std::move(layers), rules.most_layers), rules.to_win);
  for (const DType dtype : dtypes) {
    if (!trial.wins(runner, *roofs, dtype, std::isinf(extra_s(dtype)) ? 0 : extra_s(dtype)))
      continue;
    best = dtype;
    if (trial.failed()) break;  // Another dtype would hide the failure.
  }
  return best;
}

}  // namespace

std::vector<Precision> precisions_of(const Plan& plan, const Runner& runner,
                                     const DTypeChoice& dtypes) {
  const DType native = runner.backend().device().native_dtype;
  const FormatChoice neural = runner.formats(dtypes.neural.value_or(native));
  const FormatChoice stencils = runner.formats(dtypes.stencils.value_or(native));
  std::vector<Precision> precisions;
  precisions.reserve(plan.nodes.size());
  for (const PlanNode& node : plan.nodes) {
    precisions.push_back(precision_of(node.layer, own_formats(plan.tensors, node),
                                      is_grid(node.layer) ? stencils : neural));
  }
  return precisions;
}

DTypeChoice choose_dtypes(const Plan& plan, const Runner& runner, const Surcharge& surcharge) {
  return {fastest_for(plan, runner, false, surcharge), fastest_for(plan, runner, true, {})};
}

}  // namespace ridgebench
