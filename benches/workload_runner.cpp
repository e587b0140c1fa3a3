#include "benches/workload_runner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>
#include <tuple>

namespace ridgebench {
namespace {

/// How dtypes are tried against each other.
struct TrialRules {
  std::size_t most_layers;  ///< Of more distinct layers, a sample stands for all.
  double longest_layer_s;   ///< At its roof. A longer one is left out.
  double to_win;            ///< The share of the best time so far that a rival must come under.
};

constexpr double kNoLimit = std::numeric_limits<double>::infinity();
constexpr TrialRules kPredictedTrial{256, kNoLimit, 1};
// Brief timings are noisy, and the dtype should be the same from run to run.
constexpr TrialRules kMeasuredTrial{32, 0.25, 0.9};
constexpr Seconds kTrialBudget{0.01};

/// A layer that stands for those like it.
struct TrialLayer {
  std::size_t index = 0;
  double roof_s = 0;
  double weight = 0;  ///< How many executions of it they are worth.
  double best_s = 0;  ///< Its weighted time in the best dtype so far; infinite if it has none.
};

/// Fewer layers without a time are better, and then less time.
using TrialTotal = std::pair<std::size_t, double>;

std::vector<TrialLayer> distinct_layers(const Workload& workload, bool stencils, DType dtype,
                                        const Roofs& roofs, const TrialRules& rules) {
  std::vector<TrialLayer> layers;
  std::map<std::tuple<std::string, bool, bool>, std::size_t> places;
  for (std::size_t i = 0; i < workload.nodes.size(); ++i) {
    const Layer& layer = workload.nodes[i].layer;
    if (is_grid(layer) != stencils) continue;
    const Roof roof =
        roof_of(layer, dtype, roofs, residence_in(roofs.levels, counts_of(layer), dtype, {}));
    const double roof_s = roof.seconds() + roofs.launch.value * real(serial_steps(layer));
    if (roof_s > rules.longest_layer_s) continue;
    const auto [before, after] = neighbours_of(workload, i);
    const auto [place, added] = places.try_emplace({to_text(layer), before, after}, layers.size());
    if (added) layers.push_back({.index = i, .roof_s = roof_s});
    layers[place->second].weight += real(workload.nodes[i].count);
  }
  return layers;
}

/// About `most` of the layers. Each stands for the next few of its kind by cost, in proportion to
/// their roofs.
std::vector<TrialLayer> sample_of(std::vector<TrialLayer> layers, const Workload& workload,
                                  std::size_t most) {
  const auto kind = [&](const TrialLayer& each) {
    return kind_of(workload.nodes[each.index].layer);
  };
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
  DTypeTrial(const Workload& workload, std::vector<TrialLayer> layers, double to_win)
      : workload_(workload), layers_(std::move(layers)), to_win_(to_win) {}

  /// Whether a layer gave wrong values in the latest dtype.
  [[nodiscard]] bool failed() const { return failed_; }

  /// Whether the runner's dtype is the best so far. It stops once the remaining layers could not
  /// make it so even at their roofs, with their activations in the fastest memory.
  bool wins(const Runner& runner, DType dtype, Cache cache, double surcharge_s) {
    if (!runner.roofs()) return false;
    const Roofs& roofs = *runner.roofs();
    const Residence nearest{.weights = cache.cold() ? roofs.levels.size() - 1 : 0};
    const auto least_s = [&](const TrialLayer& each) {
      const Roof roof = roof_of(workload_.nodes[each.index].layer, dtype, roofs, nearest);
      return each.weight * (roofs.launch.value + roof.seconds());
    };
    std::vector<TrialLayer> layers = layers_;
    TrialTotal total{0, surcharge_s};
    for (const TrialLayer& each : layers) total.second += least_s(each);
    failed_ = false;
    for (TrialLayer& each : layers) {
      if (total >= to_beat_) return false;
      each.best_s = kNoLimit;
      for (const Record& record : runner.run(workload_, each.index)) {
        each.best_s = std::min(each.best_s, each.weight * record.time_s.value_or(kNoLimit));
        failed_ = failed_ || record.status == Status::failed;
      }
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
  const Workload& workload_;
  std::vector<TrialLayer> layers_;
  double to_win_;
  TrialTotal to_beat_{std::numeric_limits<std::size_t>::max(), kNoLimit};
  bool failed_ = false;
};

}  // namespace

/// The device's runners, each made when it is first needed.
class WorkloadRunner::Pool {
 public:
  Pool(std::shared_ptr<const Backend> backend, RunOptions options)
      : backend_(std::move(backend)), options_(std::move(options)) {}

  [[nodiscard]] const RunOptions& options() const { return options_; }

  const Runner& get(std::optional<DType> dtype, std::optional<int> precision, bool trial = false) {
    RunOptions options = options_;
    options.dtype = dtype;
    options.precision = precision;
    if (trial) {
      options.check = false;
      options.budget = std::min(options.budget, kTrialBudget);
      options.energy_window = {0};
    }
    const std::scoped_lock lock(mutex_);
    return runners_.try_emplace({dtype, precision, trial}, backend_, options).first->second;
  }

 private:
  std::shared_ptr<const Backend> backend_;
  RunOptions options_;
  std::mutex mutex_;
  std::map<std::tuple<std::optional<DType>, std::optional<int>, bool>, Runner> runners_;
};

WorkloadRunner::WorkloadRunner(std::shared_ptr<const Backend> backend, RunOptions options,
                               std::optional<int> stencil_precision)
    : neural_{.precision = options.precision},
      stencils_{.precision = stencil_precision ? stencil_precision : options.precision} {
  pool_ = std::make_shared<Pool>(std::move(backend), std::move(options));
  for (Group* group : {&neural_, &stencils_})
    group->runner = &pool_->get(pool_->options().dtype, group->precision);
}

WorkloadRunner WorkloadRunner::for_workload(const Workload& workload,
                                            const Surcharge& surcharge) const {
  WorkloadRunner chosen = *this;
  choose(chosen.neural_, workload, false, surcharge);
  // A processor's narrow dtypes are for neural layers, so its stencils have no choice.
  if (!backend().threads(0)) choose(chosen.stencils_, workload, true, {});
  return chosen;
}

void WorkloadRunner::choose(Group& group, const Workload& workload, bool stencils,
                            const Surcharge& surcharge) const {
  if (!group.precision || !roofs()) return;
  const bool measured = backend().device().provenance == Provenance::measured;
  const auto extra_s = [&](DType dtype) { return surcharge ? surcharge(dtype) : 0; };
  std::vector<DType> dtypes = dtypes_by_peak(*roofs(), *group.precision);
  if (dtypes.size() < 2) return;
  const DType highest_peak = dtypes.front();
  // If all are ruled out, the narrowest come nearest.
  const Count narrowest = width_of(std::ranges::min(dtypes, {}, width_of));
  std::erase_if(dtypes, [&](DType dtype) {
    // No real device is clearly faster in f64 than in f32, so it is not worth the timing.
    return width_of(dtype) > narrowest &&
           (std::isinf(extra_s(dtype)) || (measured && dtype == DType::f64));
  });

  DType best = dtypes.front();
  if (dtypes.size() > 1) {
    const TrialRules& rules = measured ? kMeasuredTrial : kPredictedTrial;
    auto layers = distinct_layers(workload, stencils, best, *roofs(), rules);
    if (!layers.empty()) {
      DTypeTrial trial(workload, sample_of(std::move(layers), workload, rules.most_layers),
                       rules.to_win);
      for (const DType dtype : dtypes) {
        const double extra = std::isinf(extra_s(dtype)) ? 0 : extra_s(dtype);
        if (!trial.wins(pool_->get(dtype, {}, true), dtype, pool_->options().cache, extra))
          continue;
        best = dtype;
        if (trial.failed()) break;  // Another dtype would hide the failure.
      }
    }
  }
  group.runner =
      best == highest_peak ? &pool_->get({}, group.precision) : &pool_->get(best, std::nullopt);
}

std::vector<Record> WorkloadRunner::run(const Workload& workload, std::size_t index) const {
  std::vector<Record> records;
  run(workload, {&index, 1},
      [&](std::size_t /*index*/, std::vector<Record> finished) { records = std::move(finished); });
  return records;
}

void WorkloadRunner::run(
    const Workload& workload, std::span<const std::size_t> indices,
    const std::function<void(std::size_t, std::vector<Record>)>& finished) const {
  for (const Group* group : {&neural_, &stencils_}) {
    std::vector<std::size_t> own;
    std::ranges::copy_if(indices, std::back_inserter(own), [&](std::size_t index) {
      return is_grid(workload.nodes.at(index).layer) == (group == &stencils_);
    });
    if (own.empty()) continue;
    std::optional<Count> asked_bits = group->precision;
    if (const auto dtype = pool_->options().dtype) asked_bits = 8 * width_of(*dtype);
    group->runner->run(workload, own, [&](std::size_t index, std::vector<Record> records) {
      for (Record& record : records) record.asked_bits = asked_bits;
      finished(index, std::move(records));
    });
  }
}

}  // namespace ridgebench
