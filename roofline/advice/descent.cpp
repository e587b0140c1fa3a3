#include "roofline/advice/descent.hpp"

#include <algorithm>

namespace ridgebench::advice {
namespace {

/// An assignment with the tallies that price a move without a pass over the network.
class Tallies {
 public:
  Tallies(const Network& network, const Choices& choices, Assignment sites)
      : network_(network), choices_(choices), sites_(std::move(sites)) {
    loads_.assign(choices.sites.size(), {.readers = std::vector<int>(sites_.size()),
                                         .keepers = std::vector<int>(network.resident.size())});
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      tally(i, 1);
      loads_[sites_[i]].live = std::max(loads_[sites_[i]].live, network.layers[i].live);
    }
  }

  [[nodiscard]] const Assignment& sites() const { return sites_; }

  bool move_if_better(std::size_t i, std::size_t to) {
    const std::size_t from = sites_[i];
    const double before = cost_around(i);
    move(i, to);
    // A site is not given back the room for activations when a step leaves it.
    const double live = std::max(loads_[to].live, network_.layers[i].live);
    const Site& site = choices_.sites[to];
    if (cost_around(i) < before &&
        (loads_[to].kept + live) * site.element_bytes <= site.capacity_bytes) {
      loads_[to].live = live;
      return true;
    }
    move(i, from);
    return false;
  }

 private:
  struct Load {
    std::vector<int> readers;  ///< Of each step's output.
    std::vector<int> keepers;  ///< Of each kept tensor.
    double kept = 0;
    double live = 0;
  };

  void tally(std::size_t i, int change) {
    Load& load = loads_[sites_[i]];
    for (const std::size_t source : network_.layers[i].sources) load.readers[source] += change;
    for (const std::size_t id : network_.layers[i].resident) {
      const bool held = load.keepers[id] > 0;
      load.keepers[id] += change;
      if (held != (load.keepers[id] > 0)) load.kept += change * network_.resident[id];
    }
  }

  void move(std::size_t i, std::size_t to) {
    tally(i, -1);
    sites_[i] = to;
    tally(i, 1);
  }

  [[nodiscard]] double sending(std::size_t i) const {
    double cost = 0;
    for (std::size_t to = 0; to < loads_.size(); ++to) {
      if (to != sites_[i] && loads_[to].readers[i] > 0)
        cost += choices_.routes[sites_[i]][to].of(network_.layers[i].sent);
    }
    return cost * network_.layers[i].count;
  }

  [[nodiscard]] double cost_around(std::size_t i) const {
    double cost = choices_.sites[sites_[i]].costs[i] + sending(i);
    for (const std::size_t source : network_.layers[i].sources) cost += sending(source);
    return cost;
  }

  const Network& network_;
  const Choices& choices_;
  Assignment sites_;
  std::vector<Load> loads_;
};

}  // namespace

Assignment descend(const Network& network, const Choices& choices, Assignment sites) {
  constexpr int kMostPasses = 20;
  Tallies tallies(network, choices, std::move(sites));
  bool moved = true;
  for (int pass = 0; moved && pass < kMostPasses; ++pass) {
    moved = false;
    for (std::size_t i = 0; i < network.layers.size(); ++i) {
      for (std::size_t to = 0; to < choices.sites.size(); ++to)
        moved = (to != tallies.sites()[i] && tallies.move_if_better(i, to)) || moved;
    }
  }
  return tallies.sites();
}

}  // namespace ridgebench::advice
