#pragma once
#include <optional>
#include <vector>

#include "roofline/advice/comparison.hpp"

namespace ridgebench::advice {

/// Some chips in one server, at one batch. Its layers and transfers run one after another.
/// A site is a position in `members`.
class DeviceGroup {
 public:
  /// `members` are candidates that have estimates; one that is repeated is another chip.
  DeviceGroup(const Comparison& comparison, const BatchResults& results,
              std::vector<std::size_t> members);

  [[nodiscard]] const Candidate& candidate(std::size_t site) const {
    return comparison_.candidate(members_[site]);
  }
  [[nodiscard]] const std::shared_ptr<const Estimate>& estimate(std::size_t site,
                                                                std::size_t layer) const {
    return (*results_.estimates[members_[site]])[layer];
  }
  /// The widest dtype of the site's layers, or that of its quantised ones.
  [[nodiscard]] DType dtype(std::size_t site) const { return chips_[site].dtype; }
  [[nodiscard]] double held_bytes(const Assignment& sites, std::size_t site) const;
  /// Whether that chip alone is known to be within the goal's power limit, if there is one.
  [[nodiscard]] bool within_power_limit(std::size_t site) const;

  /// Seconds for all executions of a layer that the site can run, with `wait_s`.
  [[nodiscard]] double layer_s(std::size_t site, std::size_t layer) const {
    return estimate(site, layer)->time_s.value() * real(results_.network->layers[layer].count) +
           wait_s(site, layer);
  }
  /// Seconds in which the site waits for the host to dispatch them.
  [[nodiscard]] double wait_s(std::size_t site, std::size_t layer) const {
    return estimate(site, layer)->wait_s * real(results_.network->layers[layer].count);
  }
  /// Seconds to copy the network's input from the host, if that layer takes it.
  [[nodiscard]] double input_s(std::size_t site, std::size_t layer) const {
    return host_copy_s(site, layer, results_.network->layers[layer].from_host);
  }
  /// Seconds to copy the network's output to the host, if that layer makes it.
  [[nodiscard]] double output_s(std::size_t site, std::size_t layer) const {
    return host_copy_s(site, layer, results_.network->layers[layer].to_host);
  }
  [[nodiscard]] double host_s(std::size_t site, std::size_t layer) const {
    return input_s(site, layer) + output_s(site, layer);
  }
  /// Seconds to copy a tensor between two sites.
  [[nodiscard]] TransferCost transfer(std::size_t from, std::size_t to) const;

  /// In joules for the energy objective, which needs every member's watts; else in seconds.
  [[nodiscard]] CostTable costs(Objective objective) const;
  /// Every layer must be on a site that runs it. Only the devices that are used count.
  [[nodiscard]] Performance run(const Assignment& sites) const;

 private:
  struct ChipFacts {
    DType dtype = DType::int8;
    DType activations = DType::int8;  ///< The widest.
    MemoryUse memory{};
    std::optional<double> rated_w{};
    std::optional<double> idle_w{};
  };

  [[nodiscard]] double host_copy_s(std::size_t site, std::size_t layer,
                                   const std::optional<HostCopy>& copy) const;
  void add_chip_costs(Performance& performance, const Assignment& sites) const;
  void add_tokens(Performance& performance, const Assignment& sites) const;
  void judge(Performance& performance, const Assignment& sites) const;

  const Comparison& comparison_;
  const BatchResults& results_;
  std::vector<std::size_t> members_;
  std::vector<ChipFacts> chips_;
};

}  // namespace ridgebench::advice
