#include "roofline/advice/assignment.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

namespace ridgebench::advice {
namespace {

struct SearchCase {
  Network network;
  CostTable costs;
  std::vector<std::vector<std::size_t>> hosts{};  ///< For each site, the kernel of each layer.
};

struct CaseShape {
  std::size_t layers = 1;
  std::size_t sites = 2;
  std::size_t extra_sources = 0;
  bool tight = false;  ///< Memories too small for the whole.
};

SearchCase random_case(std::mt19937& random, const CaseShape& shape) {
  const auto below = [&](std::size_t end) { return random() % end; };
  const auto up_to = [&](std::size_t most) { return static_cast<double>(1 + below(most)); };
  SearchCase made;
  double resident = 0;
  MemoryUse elements;
  for (std::size_t i = 0; i < shape.layers; ++i) {
    NetworkLayer layer{.count = below(4) == 0 ? 3 : 1, .sent = up_to(20)};
    elements.live.push_back(up_to(20));
    std::set<std::size_t> sources;
    if (i > 0) sources.insert(i - 1);
    for (std::size_t n = 0; i > 0 && n < shape.extra_sources; ++n) sources.insert(below(i));
    layer.sources.assign(sources.begin(), sources.end());
    const bool shares = i > 0 && below(4) == 0;
    if (!shares) resident += elements.resident.emplace_back(up_to(30));
    const std::size_t tensors = elements.resident.size();
    made.network.memory.resident.resize(tensors);
    made.network.memory.resident_of.push_back({shares ? below(tensors) : tensors - 1});
    made.network.layers.push_back(layer);
  }
  for (std::size_t site = 0; site < shape.sites; ++site) {
    SiteCosts& own = made.costs.sites.emplace_back(SiteCosts{.layers = {}, .memory = elements});
    const double width = up_to(2);
    for (double& bytes : own.memory.resident) bytes *= width;
    for (double& bytes : own.memory.live) bytes *= width;
    for (std::size_t i = 0; i < shape.layers; ++i)
      own.layers.push_back(site > 0 && below(10) == 0 ? kNever : up_to(100));
    if (shape.tight) own.capacity_bytes = (20 + resident * (2 + up_to(7)) / 10) * width;
    auto& transfers = made.costs.transfers.emplace_back();
    for (std::size_t to = 0; to < shape.sites; ++to)
      transfers.push_back(to == site ? TransferCost{} : TransferCost{up_to(10), up_to(4) / 2});
  }
  return made;
}

/// Walks the layers as a runtime would, and shares no code with the search.
double simulate(const SearchCase& given, const Assignment& sites) {
  const auto& layers = given.network.layers;
  double cost = 0;
  std::set<std::pair<std::size_t, std::size_t>> copies;
  std::vector<std::set<std::size_t>> resident(given.costs.sites.size());
  std::vector<double> live(resident.size());
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::size_t here = sites[i];
    for (const std::size_t source : layers[i].sources) {
      if (sites[source] == here || !copies.emplace(source, here).second) continue;
      const TransferCost route = given.costs.transfers[sites[source]][here];
      cost += layers[source].count * (route.fixed + route.per_element * layers[source].sent);
    }
    cost += given.costs.sites[here].layers[i];
    for (std::size_t site = 0; site < given.hosts.size(); ++site) {
      if ((here == site) != (sites[given.hosts[site][i]] == site)) return kNever;
    }
    const auto& used = given.network.memory.resident_of[i];
    resident[here].insert(used.begin(), used.end());
    live[here] = std::max(live[here], given.costs.sites[here].memory.live[i]);
  }
  for (std::size_t site = 0; site < resident.size(); ++site) {
    const SiteCosts& own = given.costs.sites[site];
    for (const std::size_t id : resident[site]) live[site] += own.memory.resident[id];
    if (live[site] > own.capacity_bytes) return kNever;
  }
  return cost;
}

double brute_force(const SearchCase& given) {
  Assignment sites(given.network.layers.size());
  double best = kNever;
  for (std::size_t digit = 0; digit < sites.size();) {
    best = std::min(best, simulate(given, sites));
    for (digit = 0; digit < sites.size() && ++sites[digit] == given.costs.sites.size(); ++digit)
      sites[digit] = 0;
  }
  return best;
}

/// On each site, a quarter of the layers cost nothing, and join the kernel of any other layer.
void fuse_at_random(std::mt19937& random, SearchCase& given) {
  const std::size_t size = given.network.layers.size();
  for (SiteCosts& site : given.costs.sites) {
    auto& hosts = given.hosts.emplace_back(size);
    std::iota(hosts.begin(), hosts.end(), 0);
    for (std::size_t i = 0; i < size; ++i) {
      if (random() % 4 != 0 || std::ranges::count(hosts, i) > 1) continue;
      hosts[i] = hosts[random() % size];
      if (hosts[i] != i) site.layers[i] = 0;
    }
    site.bonds = bonds_of(hosts);
  }
}

/// Returns how many of the optima use several sites.
int expect_optimal(std::size_t extra_sources, bool tight, bool fused = false) {
  std::mt19937 random(7);
  int splits = 0;
  for (int round = 0; round < 150; ++round) {
    const std::size_t sites = 2 + random() % 2;
    SearchCase given =
        random_case(random, {1 + random() % (sites == 2 ? 9 : 6), sites, extra_sources, tight});
    if (fused) fuse_at_random(random, given);
    const SearchResult found = cheapest_assignment(given.network, given.costs);
    EXPECT_TRUE(found.exact) << round;
    EXPECT_EQ(found.sites ? simulate(given, *found.sites) : kNever, brute_force(given)) << round;
    if (found.sites && std::set(found.sites->begin(), found.sites->end()).size() > 1) ++splits;
  }
  return splits;
}

TEST(Assignment, EqualsBruteForceOnChains) { EXPECT_GT(expect_optimal(0, false), 50); }

TEST(Assignment, EqualsBruteForceOnChainsThatOverfillMemories) {
  EXPECT_GT(expect_optimal(0, true), 50);
}

TEST(Assignment, EqualsBruteForceOnSmallBranchingGraphs) {
  EXPECT_GT(expect_optimal(2, false), 50);
  EXPECT_GT(expect_optimal(1, true), 50);
}

TEST(Assignment, EqualsBruteForceWhereSitesFuseDifferentLayers) {
  EXPECT_GT(expect_optimal(1, false, true), 30);
}

TEST(Assignment, IsNeverWorseThanOneSiteOnTangledGraphs) {
  std::mt19937 random(11);
  int inexact = 0;
  for (int round = 0; round < 12; ++round) {
    SearchCase given =
        random_case(random, {.layers = 80, .sites = 2 + random() % 2, .extra_sources = 3});
    if (round % 2 == 1) given.costs.sites[1].capacity_bytes = 200;
    if (round % 3 == 2) fuse_at_random(random, given);
    const SearchResult found = cheapest_assignment(given.network, given.costs);
    ASSERT_TRUE(found.sites);
    for (std::size_t site = 0; site < given.costs.sites.size(); ++site)
      EXPECT_LE(simulate(given, *found.sites), simulate(given, Assignment(80, site))) << round;
    inexact += found.exact ? 0 : 1;
  }
  EXPECT_GT(inexact, 6);
}

TEST(Assignment, ALongChainIsExact) {
  std::mt19937 random(3);
  const SearchCase given = random_case(random, {.layers = 3000, .sites = 3});
  EXPECT_TRUE(cheapest_assignment(given.network, given.costs).exact);
}

TEST(Assignment, ManyBranchesEachGoWhereTheyAreCheapest) {
  // Forty lookups feed one layer. The even ones save more on site 1 than their transfer costs.
  constexpr std::size_t kLookups = 40;
  SearchCase given{.network = {}, .costs = {{{}, {}}, {{{}, {5, 0}}, {{5, 0}, {}}}}};
  NetworkLayer join;
  Assignment expected;
  for (std::size_t i = 0; i < kLookups; ++i) {
    given.network.layers.emplace_back();
    join.sources.push_back(i);
    given.costs.sites[0].layers.push_back(10);
    given.costs.sites[1].layers.push_back(i % 2 == 0 ? 2 : 8);
    expected.push_back(1 - i % 2);
  }
  given.network.layers.push_back(join);
  given.costs.sites[0].layers.push_back(1);
  given.costs.sites[1].layers.push_back(1000);
  expected.push_back(0);
  given.network.memory.resident_of.resize(expected.size());
  for (SiteCosts& site : given.costs.sites) site.memory.live.resize(expected.size());
  EXPECT_EQ(cheapest_assignment(given.network, given.costs).sites, expected);
}

}  // namespace
}  // namespace ridgebench::advice
