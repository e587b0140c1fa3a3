#include "roofline/advice/placement.hpp"

#include <algorithm>
#include <numeric>

#include "roofline/advice/descent.hpp"
#include "roofline/advice/sweep.hpp"

namespace ridgebench::advice {
namespace {

double cost_of(const Network& network, const Choices& choices, const Assignment& sites) {
  for (std::size_t site = 0; site < choices.sites.size(); ++site) {
    const Site& own = choices.sites[site];
    if (held_elements(network, sites, site) * own.element_bytes > own.capacity_bytes) return kNever;
  }
  double cost = 0;
  for (std::size_t i = 0; i < sites.size(); ++i) cost += choices.sites[sites[i]].costs[i];
  for (const auto& [i, to] : crossings(network, sites))
    cost += network.layers[i].count * choices.routes[sites[i]][to].of(network.layers[i].sent);
  return cost;
}

}  // namespace

std::vector<Crossing> crossings(const Network& network, const Assignment& sites) {
  std::vector<Crossing> found;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    for (const std::size_t source : network.layers[i].sources) {
      if (sites[source] != sites[i]) found.push_back({source, sites[i]});
    }
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

double held_elements(const Network& network, const Assignment& sites, std::size_t site) {
  std::vector<double> kept(network.resident.size());
  double live = 0;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (sites[i] != site) continue;
    live = std::max(live, network.layers[i].live);
    for (const std::size_t id : network.layers[i].resident) kept[id] = network.resident[id];
  }
  return std::accumulate(kept.begin(), kept.end(), live);
}

Placement place(const Network& network, const Choices& choices, double to_beat) {
  if (choices.sites.size() > kMostSites) {
    throw InputError(
        concat("a machine has at most ", kMostSites, " devices, not ", choices.sites.size()));
  }
  Placement best;
  const auto offer = [&](const Assignment& sites) {
    const double cost = cost_of(network, choices, sites);
    if (cost < to_beat) {
      to_beat = cost;
      best.sites = sites;
    }
    return cost < kNever;
  };

  std::vector<Assignment> starts;
  for (std::size_t site = 0; site < choices.sites.size(); ++site) {
    if (Assignment alone(network.layers.size(), site); offer(alone))
      starts.push_back(std::move(alone));
  }
  const Placement swept = sweep(network, choices, to_beat);
  if (swept.sites && offer(*swept.sites)) starts.push_back(*swept.sites);
  best.exact = swept.exact;
  if (!best.exact) {
    for (const Assignment& start : starts) offer(descend(network, choices, start));
  }
  return best;
}

}  // namespace ridgebench::advice
