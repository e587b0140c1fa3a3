#include "benches/ceilings.hpp"

#include <algorithm>
#include <cmath>

#include "benches/contention.hpp"
#include "benches/stored_numbers.hpp"
#include "models/interruption.hpp"

namespace ridgebench {
namespace {

// A roof is the best that the machine ever does, and other tenants come in bursts. So each probe
// gets many short windows, in rounds that are spread over the whole measurement.
constexpr int kRounds = 3;
constexpr int kWindowsPerRound = 8;
constexpr double kWindow = 0.008;
constexpr int kRetries = 3;
constexpr double kClearlyFaster = 1.15;

constexpr double kNever = std::numeric_limits<double>::max();  // Finite, so that it can be stored.

/// The best time per launch, over several windows.
double best_window(const Probe::Timer& timer, int windows = kWindowsPerRound) {
  timer(1);  // A first launch pays for page faults and for loading code.
  Count launches = 1;
  while (timer(launches).value < kWindow / 2) launches *= 2;
  double best = kNever;
  for (int window = 0; window < windows; ++window) {
    stop_if_interrupted();
    best = std::min(best, timer(launches).value / real(launches));
  }
  return best;
}

/// Each probe's best time per launch, or kNever for an optional one that cannot run.
std::vector<double> measure(const std::vector<Probe>& probes, int rounds = kRounds) {
  std::vector<double> best(probes.size(), kNever);
  const auto try_probe = [&](std::size_t i) {
    try {
      best[i] = std::min(best[i], best_window(probes[i].prepare()));
    } catch (const std::exception& error) {
      if (probes[i].optional) return;
      const bool memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
      throw std::runtime_error(concat("the ", probes[i].roof, " roof cannot be measured: ",
                                      memory ? "the memory ran out" : error.what()));
    }
  };
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < probes.size(); ++i) {
      try_probe(i);
      // Good kernels come within a few percent of the first two compute roofs, so those need the
      // most accuracy. One of them is repeated after each bandwidth probe, the first twice as
      // often.
      const std::size_t again = i % 3 == 2 ? 1 : 0;
      if (probes[i].kind == Probe::Kind::bandwidth && probes[again].kind == Probe::Kind::compute) {
        try_probe(again);
      }
    }
  }
  return best;
}

/// What the cache folder keeps of a device's roofs.
struct StoredTimes {
  std::vector<double> times;  ///< Each probe's best time.
  /// How often to measure again; above 0 if other processes took the CPUs during the measurement. A
  /// machine that is always busy runs out of retries, and keeps the best times so far.
  int retries = 0;
  /// A result exceeded these roofs and measuring again raised none, so the layer was the cause.
  bool confirmed = false;

  static std::optional<StoredTimes> load(const CacheEntry& entry, std::size_t probes) {
    auto numbers = load_numbers(entry);
    if (numbers.size() != probes + 2) return std::nullopt;
    return StoredTimes{{numbers.begin(), numbers.end() - 2},
                       static_cast<int>(numbers[probes]),
                       numbers.back() != 0};
  }

  void store(const CacheEntry& entry) const {
    auto numbers = times;
    numbers.insert(numbers.end(), {real(retries), confirmed ? 1.0 : 0.0});
    store_numbers(entry, numbers);
  }
};

/// Runs `work`, and returns false if it ran on the host and other processes delayed its threads.
bool undisturbed(bool on_host, const std::function<void()>& work) {
  constexpr double kLeastShare = 0.9;
  const Contention contention;
  work();
  return !on_host || contention.served_share() >= kLeastShare;
}

/// Whether the machine is less busy now than when the times were taken. The scheduler reports other
/// processes. What it cannot see, such as another virtual machine or a GPU's other user, shows as a
/// probe that now beats its best time.
bool outdated(const StoredTimes& stored, const std::vector<Probe>& probes, bool on_host) {
  const auto noise_probe = std::ranges::find_if(probes, &Probe::detects_noise);
  const std::size_t quick = noise_probe != probes.end() ? noise_probe - probes.begin() : 0;
  if (probes[quick].optional) return stored.retries > 0;
  double now = kNever;
  const bool calm = undisturbed(on_host, [&] { now = best_window(probes[quick].prepare(), 3); });
  return calm && (stored.retries > 0 || now < stored.times[quick] / kClearlyFaster);
}

/// Everything that the stored times depend on.
std::string identity(const Backend& backend, const std::vector<Probe>& probes, int threads) {
  std::string text = concat(backend.device().description, ';', threads);
  for (const auto& [key, value] : backend.context()) text += concat(';', key, '=', value);
  for (const auto& probe : probes) text += concat(';', probe.roof, probe.kernel, probe.work);
  return text;
}

Ceilings assemble(const std::vector<Probe>& probes, const std::vector<double>& times) {
  Ceilings ceilings;
  auto& [compute, levels, launch] = ceilings.roofs;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const Probe& probe = probes[i];
    if (times[i] == kNever) continue;
    if (probe.detects_noise) ceilings.noise_probe = {probe, {times[i]}};
    const double rate = probe.work / times[i];
    ceilings.readings.push_back(
        {probe.roof, probe.kernel, probe.kind == Probe::Kind::launch ? times[i] : rate});
    switch (probe.kind) {
      case Probe::Kind::compute: {
        auto& peak = compute[parse_name<DType>("dtype", probe.roof)];
        peak = std::max(peak, OpsPerSecond{rate});
        break;
      }
      case Probe::Kind::bandwidth:
        if (levels.empty() || levels.back().name != probe.roof) levels.push_back({probe.roof, {}});
        if (probe.capacity_bytes > 0) levels.back().capacity_bytes = probe.capacity_bytes;
        levels.back().bandwidth = std::max(levels.back().bandwidth, BytesPerSecond{rate});
        break;
      case Probe::Kind::launch:
        launch = {times[i]};
        break;
    }
  }
  return ceilings;
}

/// Warns of levels that the probes could not tell apart, and of a rate that the hardware cannot
/// have.
std::vector<std::string> doubts(const Device& device, const std::vector<Probe>& probes,
                                const std::vector<MemoryLevel>& levels) {
  constexpr double kDistinct = 1.1;
  constexpr double kRounding = 1.02;
  std::vector<std::string> warnings;
  for (const Probe& probe : probes) {
    if (probe.kind == Probe::Kind::bandwidth &&
        std::ranges::count(levels, probe.roof, &MemoryLevel::name) == 0) {
      warnings.push_back(probe.roof + " has no roof: it cannot be measured apart from the others");
    }
  }
  for (std::size_t i = 1; i < levels.size(); ++i) {
    if (levels[i - 1].bandwidth.value < kDistinct * levels[i].bandwidth.value) {
      warnings.push_back(concat(levels[i - 1].name,
                                " is not resolved: it measures hardly faster than ", levels[i].name,
                                ", if at all"));
    }
  }
  const auto rated = device.find("memory_bandwidth_gb_s");
  if (rated && !levels.empty() && levels.back().bandwidth.value > kRounding * *rated * 1e9) {
    warnings.push_back(concat(levels.back().name, " measures faster than the ", *rated,
                              " GB/s of its bus, so a cache has served part of the probe"));
  }
  return warnings;
}

/// Measures every probe, and keeps the better of that and the `earlier` time.
StoredTimes measure_again(const std::vector<Probe>& probes, bool on_host,
                          const std::optional<StoredTimes>& earlier, bool passed) {
  StoredTimes fresh;
  const bool calm = undisturbed(on_host, [&] { fresh.times = measure(probes); });
  if (!calm) fresh.retries = earlier ? std::max(earlier->retries - 1, 0) : kRetries;
  fresh.confirmed = passed && fresh.retries == 0;
  for (std::size_t i = 0; earlier && i < probes.size(); ++i) {
    if (fresh.times[i] < earlier->times[i] / kClearlyFaster) fresh.confirmed = false;
    fresh.times[i] = std::min(fresh.times[i], earlier->times[i]);
  }
  return fresh;
}

Ceilings ceilings_of(const Backend& backend, int threads, bool afresh, bool passed) {
  if (auto roofs = backend.roofs()) return {*std::move(roofs), {}};
  if (const auto reason = backend.unavailable()) {
    throw std::runtime_error(concat(backend.device().name, " is unavailable: ", *reason));
  }
  threads = backend.threads(threads).value_or(0);
  const auto probes = backend.probes(threads);
  if (std::ranges::count(probes, "dram", &Probe::roof) == 0 ||
      std::ranges::count(probes, Probe::Kind::launch, &Probe::kind) == 0) {
    throw std::runtime_error(backend.device().name + " needs probes for dram and for a launch");
  }
  const std::string key = identity(backend, probes, threads);
  const CacheEntry entry("ceilings", key);
  const bool on_host = threads > 0;
  auto stored = afresh ? std::nullopt : StoredTimes::load(entry, probes.size());
  if (!stored || (passed && !stored->confirmed) || outdated(*stored, probes, on_host)) {
    stored = measure_again(probes, on_host, stored, passed);
    stored->store(entry);
  }
  Ceilings ceilings = assemble(probes, stored->times);
  ceilings.warnings = doubts(backend.device(), probes, ceilings.roofs.levels);
  if (auto& noise_probe = ceilings.noise_probe) {
    noise_probe->log = CacheEntry("drift", key);
    noise_probe->on_host = on_host;
  }
  return ceilings;
}

}  // namespace

Ceilings find_ceilings(const Backend& backend, int threads, bool afresh) {
  return ceilings_of(backend, threads, afresh, false);
}

Roofs roofs_after_being_passed(const Backend& backend, int threads) {
  return ceilings_of(backend, threads, false, true).roofs;
}

std::map<int, Roofs> roofs_below(const Backend& backend, int threads) {
  std::map<int, Roofs> roofs;
  for (int fewer = 1; fewer < backend.threads(threads).value_or(0); fewer *= 2) {
    const auto probes = backend.probes(fewer);
    roofs[fewer] = assemble(probes, measure(probes, fewer == 1 ? kRounds - 1 : 1)).roofs;
  }
  return roofs;
}

Characterisation characterise(const Backend& backend) {
  Characterisation result;
  for (const Curve& curve : backend.curves()) {
    MeasuredCurve measured{curve.study, curve.series, curve.x_label, curve.unit};
    try {
      for (const Curve::Point& point : curve.points) {
        const double rate = point.work / best_window(point.prepare());
        measured.x.push_back(point.x);
        measured.y.push_back(rate);
      }
    } catch (const std::exception& error) {
      measured.reason = error.what();
    }
    if (curve.study == Curve::kLinks && !measured.reason && !measured.x.empty()) {
      result.links.push_back({curve.series, *std::ranges::max_element(measured.y),
                              measured.x.front() / measured.y.front()});
    }
    result.curves.push_back(std::move(measured));
  }
  return result;
}

}  // namespace ridgebench
