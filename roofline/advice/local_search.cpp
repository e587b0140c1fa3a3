#include "roofline/advice/local_search.hpp"

#include <algorithm>

namespace ridgebench::advice {
namespace {

/// An assignment with running totals, which price a move without a pass over the network.
class MovableAssignment {
 public:
  MovableAssignment(const Network& network, const CostTable& costs, Assignment sites)
      : network_(network), costs_(costs), sites_(std::move(sites)) {
    usage_.assign(costs.sites.size(),
                  {.readers = std::vector<int>(sites_.size()),
                   .resident_readers = std::vector<int>(network.memory.resident.size()),
                   .fused = std::vector<bool>(sites_.size())});
    for (std::size_t site = 0; site < usage_.size(); ++site) {
      for (std::size_t i = 0; i < sites_.size(); ++i) {
        if (const std::size_t partner = costs.sites[site].bond_of(i); partner != i)
          usage_[site].fused[i] = usage_[site].fused[partner] = true;
      }
    }
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      tally(i, 1);
      usage_[sites_[i]].live =
          std::max(usage_[sites_[i]].live, costs.sites[sites_[i]].memory.live[i]);
    }
  }

  [[nodiscard]] const Assignment& sites() const { return sites_; }

  bool move_if_better(std::size_t i, std::size_t to) {
    const std::size_t from = sites_[i];
    if (usage_[from].fused[i] || usage_[to].fused[i]) return false;
    const double before = cost_around(i);
    move(i, to);
    // A site's peak of activations is not lowered when a layer leaves it, which is safe.
    const SiteCosts& site = costs_.sites[to];
    const double live = std::max(usage_[to].live, site.memory.live[i]);
    if (cost_around(i) < before && usage_[to].resident + live <= site.capacity_bytes) {
      usage_[to].live = live;
      return true;
    }
    move(i, from);
    return false;
  }

 private:
  struct SiteUsage {
    std::vector<int> readers;           ///< How many of the site's layers read each layer's output.
    std::vector<int> resident_readers;  ///< How many of them read each resident tensor.
    std::vector<bool> fused;            ///< Whether each layer shares a kernel here.
    double resident = 0;
    double live = 0;
  };

  void tally(std::size_t i, int change) {
    SiteUsage& usage = usage_[sites_[i]];
    for (const std::size_t source : network_.layers[i].sources) usage.readers[source] += change;
    for (const std::size_t id : network_.memory.resident_of[i]) {
      const bool held = usage.resident_readers[id] > 0;
      usage.resident_readers[id] += change;
      if (held != (usage.resident_readers[id] > 0))
        usage.resident += change * costs_.sites[sites_[i]].memory.resident[id];
    }
  }

  void move(std::size_t i, std::size_t to) {
    tally(i, -1);
    sites_[i] = to;
    tally(i, 1);
  }

  [[nodiscard]] double sending(std::size_t i) const {
    double cost = 0;
    for (std::size_t to = 0; to < usage_.size(); ++to) {
      if (to != sites_[i] && usage_[to].readers[i] > 0)
        cost += costs_.transfers[sites_[i]][to].of_output(network_.layers[i]);
    }
    return cost;
  }

  [[nodiscard]] double cost_around(std::size_t i) const {
    double cost = costs_.sites[sites_[i]].layers[i] + sending(i);
    for (const std::size_t source : network_.layers[i].sources) cost += sending(source);
    return cost;
  }

  const Network& network_;
  const CostTable& costs_;
  Assignment sites_;
  std::vector<SiteUsage> usage_;
};

}  // namespace

Assignment local_search(const Network& network, const CostTable& costs, Assignment sites) {
  constexpr int kMostPasses = 20;
  MovableAssignment current(network, costs, std::move(sites));
  bool moved = true;
  for (int pass = 0; moved && pass < kMostPasses; ++pass) {
    moved = false;
    for (std::size_t i = 0; i < network.layers.size(); ++i) {
      for (std::size_t to = 0; to < costs.sites.size(); ++to)
        moved = (to != current.sites()[i] && current.move_if_better(i, to)) || moved;
    }
  }
  return current.sites();
}

}  // namespace ridgebench::advice
