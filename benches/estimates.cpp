#include "benches/estimates.hpp"

#include <future>

#include "benches/evaluate.hpp"

namespace ridgebench {
namespace {

constexpr std::size_t kPredictionsBetweenPauses = 256;
// Many kernels are emulated in several threads, or the slowest emulator would finish alone.
constexpr Count kManyKernels = 500;
constexpr std::size_t kThreadsForMany = 4;

}  // namespace

advice::Estimates estimate(const Plan& plan, const advice::Network& network, const Runner& runner,
                           const advice::Candidate& candidate,
                           const std::function<void(const std::string&)>& pause) {
  const Device& device = runner.backend().device();
  const bool emulated = device.provenance == Provenance::emulated;
  const auto alike = first_alike(plan, emulated);  // Only emulators look at operands' places.
  const DTypeChoice dtypes = choose_dtypes(plan, runner, [&](DType dtype) {
    return advice::dtype_surcharge_s(network, candidate,
                                     precisions_of(plan, runner, {dtype, dtype}));
  });
  const std::vector<Precision> precisions = precisions_of(plan, runner, dtypes);

  advice::Estimates estimates(plan.nodes.size());
  const std::size_t threads =
      emulated && network.distinct_layers >= kManyKernels ? kThreadsForMany : 1;
  const auto run_part = [&](std::size_t part) {
    std::vector<std::size_t> nodes;
    for (std::size_t i = part; i < alike.size(); i += threads) {
      if (alike[i] == i) nodes.push_back(i);
    }
    std::size_t done = 0;
    const auto keep = [&](std::size_t node, const std::vector<Record>& records) {
      advice::Estimate estimate = advice::estimate_of(records.front(), device);
      estimate.precision = precisions[node];
      estimates[node] = std::make_shared<const advice::Estimate>(std::move(estimate));
      if (device.provenance == Provenance::measured || ++done % kPredictionsBetweenPauses == 0)
        pause(plan.nodes[node].name);
    };
    (void)evaluate(plan, runner, {std::move(nodes), dtypes, keep});
  };
  std::vector<std::future<void>> others;
  for (std::size_t part = 1; part < threads; ++part)
    others.push_back(std::async(std::launch::async, run_part, part));
  run_part(0);
  for (auto& other : others) other.get();
  for (std::size_t i = 0; i < alike.size(); ++i) estimates[i] = estimates[alike[i]];
  return estimates;
}

}  // namespace ridgebench
