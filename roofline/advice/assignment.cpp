#include "roofline/advice/assignment.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "roofline/advice/dynamic_programming.hpp"
#include "roofline/advice/local_search.hpp"

namespace ridgebench::advice {
namespace {

double cost_of(const Network& network, const CostTable& costs, const Assignment& sites) {
  for (std::size_t site = 0; site < costs.sites.size(); ++site) {
    const SiteCosts& own = costs.sites[site];
    if (held_bytes(network, own.memory, sites, site) > own.capacity_bytes) return kNever;
  }
  double cost = 0;
  for (std::size_t i = 0; i < sites.size(); ++i) cost += costs.sites[sites[i]].layers[i];
  for (const auto& [i, to] : crossings(network, sites))
    cost += costs.transfers[sites[i]][to].of_output(network.layers[i]);
  return cost;
}

}  // namespace

std::vector<std::size_t> bonds_of(const std::vector<std::size_t>& hosts) {
  std::vector<std::optional<std::size_t>> latest(hosts.size());
  std::vector<std::size_t> bonds(hosts.size());
  for (std::size_t i = 0; i < hosts.size(); ++i)
    bonds[i] = std::exchange(latest[hosts[i]], i).value_or(i);
  return bonds;
}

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

double held_bytes(const Network& network, const MemoryUse& memory, const Assignment& sites,
                  std::size_t site) {
  std::vector<double> resident(memory.resident.size());
  double live = 0;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (sites[i] != site) continue;
    live = std::max(live, memory.live[i]);
    for (const std::size_t id : network.memory.resident_of[i]) resident[id] = memory.resident[id];
  }
  return std::accumulate(resident.begin(), resident.end(), live);
}

SearchResult cheapest_assignment(const Network& network, const CostTable& costs, double to_beat) {
  if (costs.sites.size() > kMostSites) {
    throw InputError(
        concat("a machine has at most ", kMostSites, " devices, not ", costs.sites.size()));
  }
  SearchResult best;
  const auto offer = [&](const Assignment& sites) {
    const double cost = cost_of(network, costs, sites);
    if (cost < to_beat) {
      to_beat = cost;
      best.sites = sites;
    }
    return cost < kNever;
  };

  std::vector<Assignment> starts;
  for (std::size_t site = 0; site < costs.sites.size(); ++site) {
    if (Assignment alone(network.layers.size(), site); offer(alone))
      starts.push_back(std::move(alone));
  }
  const SearchResult found = dynamic_programming(network, costs, to_beat);
  if (found.sites && offer(*found.sites)) starts.push_back(*found.sites);
  best.exact = found.exact;
  if (!best.exact) {
    for (const Assignment& start : starts) offer(local_search(network, costs, start));
  }
  return best;
}

}  // namespace ridgebench::advice
