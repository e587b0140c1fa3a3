#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "compiler/plan.hpp"

namespace ridgebench::advice {

/// One layer of a network, and the data that it moves. Sizes are in elements.
struct NetworkLayer {
  std::string name{};
  Layer layer{};
  std::string text{};                   ///< The text form of `layer`.
  Count count = 1;                      ///< How many times it runs.
  std::vector<std::size_t> sources{};   ///< The earlier layers that it reads, each once.
  std::vector<std::size_t> resident{};  ///< The entries of `Network::resident` that it reads.
  double sent = 0;                      ///< Copied to each other device that reads its output.
  std::optional<double> from_host{};    ///< The network's input, if this layer takes it.
  std::optional<double> to_host{};      ///< The network's output, if this layer makes it.
  double live = 0;  ///< Activations in memory while it runs: its own, and those for later layers.
};

/// All that advice knows of a workload at one batch.
struct Network {
  std::string name{};
  std::vector<NetworkLayer> layers{};  ///< In the order in which they run.
  /// Tensors that stay in the memory of each device that reads them: weights and KV caches.
  std::vector<double> resident{};
  Count macs = 0;
  Count distinct_layers = 0;   ///< How many predictions it takes to time it on an emulator.
  bool complete = true;        ///< False if the workload has work that is in no layer.
  bool assumed_chain = false;  ///< Its layers name no inputs, so each is taken to read the last.
};

/// A plan whose nodes are all unconnected is taken to be a chain, in their order.
[[nodiscard]] Network network_of(const Plan& plan);

}  // namespace ridgebench::advice
