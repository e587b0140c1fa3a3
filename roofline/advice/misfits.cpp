#include "roofline/advice/misfits.hpp"

#include <algorithm>

namespace ridgebench::advice {
namespace {

double bytes_of_weights(const Network& network, const MemoryUse& memory) {
  double bytes = 0;
  for (std::size_t i = 0; i < memory.resident.size(); ++i) {
    if (network.memory.resident[i].format != &Precision::kv_cache) bytes += memory.resident[i];
  }
  return bytes * real(network.tensor_parallel);
}

std::optional<DType> weights_that_fit(const Network& network, FormatChoice formats,
                                      double capacity) {
  for (const DType weights : {DType::int8, DType::int4}) {
    formats.weights = weights;
    if (memory_in(network, formats).peak() <= capacity) return weights;
  }
  return std::nullopt;
}

}  // namespace

MemoryUse memory_in(const Network& network, const FormatChoice& formats) {
  std::vector<Precision> precisions;
  precisions.reserve(network.layers.size());
  for (const NetworkLayer& layer : network.layers)
    precisions.push_back(precision_of(layer.layer, layer.own, formats));
  return memory_use(network.memory, precisions);
}

std::vector<const Network*> machines_of(const Comparison& comparison, const FurtherTrials& further,
                                        std::size_t candidate) {
  std::vector machines{comparison.asked().network};
  const Candidate& own = comparison.candidate(candidate);
  if (!further.network || !machines[0]->generation || comparison.goal().tensor_parallel ||
      !own.predicts())
    return machines;
  for (const Count chips : own.machine_sizes) {
    if (const Network* shard =
            chips > 1 ? further.network(comparison.asked().batch, chips) : nullptr)
      machines.push_back(shard);
  }
  return machines;
}

std::vector<Misfit> misfits_of(const Comparison& comparison, const FurtherTrials& further,
                               std::size_t candidate) {
  const auto& run = comparison.asked().alone[candidate];
  if (!run || run->fits()) return {};
  const Network& smallest = *comparison.asked().network;
  const Estimates& estimates = *comparison.asked().estimates[candidate];
  const double capacity = comparison.candidate(candidate).capacity_bytes();
  std::vector<Precision> precisions;
  for (const auto& estimate : estimates) precisions.push_back(estimate->precision);
  const MemoryUse memory = memory_use(smallest.memory, precisions);

  const auto misfit = [&](const Network& network, double peak) {
    const double chips = real(network.tensor_parallel);
    Misfit found{network.tensor_parallel, bytes_of_weights(smallest, memory), chips * peak,
                 chips * capacity};
    if (estimates.formats && comparison.question().stencils() == 0)
      found.fits_with_weights = weights_that_fit(network, *estimates.formats, capacity);
    return found;
  };
  std::vector found{misfit(smallest, memory.peak())};
  const auto machines = machines_of(comparison, further, candidate);
  if (!estimates.formats || machines.size() == 1) return found;
  const auto peak = [&](const Network* each) {
    return memory_in(*each, *estimates.formats).peak();
  };
  const auto holds =
      std::ranges::find_if(machines, [&](const Network* each) { return peak(each) <= capacity; });
  if (holds == machines.end()) {
    found.push_back(misfit(*machines.back(), peak(machines.back())));
  } else {
    found[0].fits_on_chips = (*holds)->tensor_parallel;
  }
  return found;
}

}  // namespace ridgebench::advice
