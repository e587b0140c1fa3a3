#include "backends/cuda/host/launcher.hpp"

#include <algorithm>
#include <limits>

#include "backends/cache_entry.hpp"
#include "backends/cuda/host/stopwatch.hpp"
#include "compiler/kept_cache.hpp"

namespace ridgebench::cuda {
namespace {

constexpr int kTuningSamples = 5;

/// The cache entry for the name of this request's fastest plan. Its key has the library's version,
/// since the same names may mean other kernels in another.
CacheEntry winner_of(const Job& job) {
  const Gpu& gpu = job.gpu();
  std::string key =
      concat(gpu.name, ", ", gpu.sms, " SMs, CUDA ", gpu.driver_version, ' ', gpu.runtime_version,
             ", ", to_text(job.problem().layer()), ' ', job.dtype(), ' ',
             to_text(job.request().cache), ' ', job.request().impl, ' ', job.library_version);
  for (const LaunchPlan& plan : job.plans) key += ' ' + plan.name;
  return {"cuda-plans", key};
}

class GpuLauncher final : public Launcher {
 public:
  GpuLauncher(std::unique_ptr<Job> job, const PowerMeter& meter)
      : job_(std::move(job)), meter_(meter) {
    if (job_->request().cache.cold()) flush_.emplace(job_->gpu(), job_->stream());
    const std::optional<int> plan = job_->request().plan;
    choose(plan ? *plan : fastest_plan());
  }

  Seconds run(Count launches) override {
    job_->gpu().use();
    return stopwatch_->time(launches, [this] { enqueue(); });
  }

  Seconds sustain(Count launches) override {
    job_->gpu().use();
    return stopwatch_->time_freely(launches, [this] { enqueue(); });
  }

  // Flushes L2, and then reloads the input if it fits, as the previous layer would have left it
  // there.
  void evict_weights() override {
    job_->gpu().use();
    if (!flush_) flush_.emplace(job_->gpu(), job_->stream());
    flush_->flush();
    if (reads_kept_cache(job_->request().kernel)) return;
    Count bytes = 0;
    for (const Region& region : job_->activation_regions()) bytes += region.bytes;
    if (bytes > job_->gpu().l2_bytes) return;
    for (const Region& region : job_->activation_regions())
      flush_->touch(region.data, region.bytes);
  }

  [[nodiscard]] std::vector<double> read(std::span<const Count> indices) override {
    job_->gpu().use();
    return job_->read(indices);
  }

  [[nodiscard]] Account account() const override {
    Account account = job_->account;
    account.impl = job_->request().impl + ':' + plan_->name;
    if (!stopwatch_->excludes_host()) {
      account.notes.emplace_back("it cannot be queued ahead, so host calls may be in its time");
    }
    return account;
  }

  [[nodiscard]] std::optional<double> joules() override { return meter_.joules(); }
  [[nodiscard]] std::optional<double> watts() override { return meter_.watts(); }
  [[nodiscard]] std::optional<double> clock_share() const override {
    return stopwatch_->clock_share();
  }
  [[nodiscard]] int plans() const override { return static_cast<int>(job_->plans.size()); }
  [[nodiscard]] Count early_roundings() const override { return job_->early_roundings; }

 private:
  void choose(int plan) {
    plan_ = &job_->plans.at(plan);
    graphs_.clear();
    for (Count copy = 0; plan_->graph && copy < job_->copies(); ++copy) {
      graphs_.push_back(capture(job_->stream(), [&] { plan_->enqueue(job_->stream(), copy); }));
    }
    stopwatch_.emplace(job_->gpu(), job_->stream());
  }

  void enqueue() {
    if (plan_->graph) {
      check(cudaGraphLaunch(graphs_[turn_].get(), job_->stream()), "launching a graph");
    } else {
      plan_->enqueue(job_->stream(), turn_);
    }
    turn_ = (turn_ + 1) % job_->copies();
  }

  /// Times the chosen plan in the requested cache state, since that can change the winner.
  double best_time() {
    const bool cold = job_->request().cache.cold();
    double best = std::numeric_limits<double>::infinity();
    run(1);
    for (int sample = 0; sample < kTuningSamples; ++sample) {
      if (cold) evict_weights();
      best = std::min(best, run(cold ? 1 : std::max<Count>(4, job_->copies())).value);
    }
    return best;
  }

  int fastest_plan() {
    if (plans() == 1) return 0;
    const CacheEntry winner = winner_of(*job_);
    const auto stored = winner.load();
    for (int plan = 0; plan < plans(); ++plan) {
      if (stored == job_->plans[plan].name) return plan;
    }
    std::vector<double> times;
    for (int plan = 0; plan < plans(); ++plan) {
      choose(plan);
      times.push_back(best_time());
    }
    const auto fastest = static_cast<int>(std::ranges::min_element(times) - times.begin());
    winner.store(job_->plans[fastest].name);
    job_->restore();
    return fastest;
  }

  std::unique_ptr<Job> job_;
  PowerMeter meter_;
  const LaunchPlan* plan_ = nullptr;
  std::vector<CudaGraph> graphs_;
  std::optional<Stopwatch> stopwatch_;
  std::optional<CacheFlush> flush_;
  Count turn_ = 0;
};

}  // namespace

std::unique_ptr<Launcher> make_launcher(std::unique_ptr<Job> job, const PowerMeter& meter) {
  if (job->plans.empty()) {
    throw Unsupported(concat("no ", job->request().impl, " kernel for this layer fits the ",
                             bytes_text(job->gpu().shared_bytes_per_block),
                             " of shared memory that the ", job->gpu().name, " gives a block"));
  }
  return std::make_unique<GpuLauncher>(std::move(job), meter);
}

}  // namespace ridgebench::cuda
