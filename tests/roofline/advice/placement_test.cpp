#include "roofline/advice/placement.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace ridgebench::advice {
namespace {

struct Case {
  Network network;
  Choices choices;
};

struct Shape {
  std::size_t steps = 1;
  std::size_t sites = 2;
  std::size_t extra_sources = 0;
  bool tight = false;  ///< Memories too small for the whole.
};

Case random_case(std::mt19937& random, const Shape& shape) {
  const auto below = [&](std::size_t end) { return random() % end; };
  const auto up_to = [&](std::size_t most) { return static_cast<double>(1 + below(most)); };
  Case made;
  double kept = 0;
  for (std::size_t i = 0; i < shape.steps; ++i) {
    NetworkLayer step{.count = below(4) == 0 ? 3 : 1, .sent = up_to(20), .live = up_to(20)};
    std::set<std::size_t> sources;
    if (i > 0) sources.insert(i - 1);
    for (std::size_t n = 0; i > 0 && n < shape.extra_sources; ++n) sources.insert(below(i));
    step.sources.assign(sources.begin(), sources.end());
    const bool shares = i > 0 && below(4) == 0;
    if (!shares) kept += made.network.resident.emplace_back(up_to(30));
    step.resident = {shares ? below(made.network.resident.size())
                            : made.network.resident.size() - 1};
    made.network.layers.push_back(step);
  }
  for (std::size_t site = 0; site < shape.sites; ++site) {
    Site& own = made.choices.sites.emplace_back(Site{.costs = {}, .element_bytes = up_to(2)});
    for (std::size_t i = 0; i < shape.steps; ++i)
      own.costs.push_back(site > 0 && below(10) == 0 ? kNever : up_to(100));
    if (shape.tight) own.capacity_bytes = (20 + kept * (2 + up_to(7)) / 10) * own.element_bytes;
    auto& routes = made.choices.routes.emplace_back();
    for (std::size_t to = 0; to < shape.sites; ++to)
      routes.push_back(to == site ? Route{} : Route{up_to(10), up_to(4) / 2});
  }
  return made;
}

/// Walks the steps as a runtime would, and shares no code with the search.
double simulate(const Case& given, const Assignment& sites) {
  const auto& steps = given.network.layers;
  double cost = 0;
  std::set<std::pair<std::size_t, std::size_t>> copies;
  std::vector<std::set<std::size_t>> kept(given.choices.sites.size());
  std::vector<double> live(kept.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::size_t here = sites[i];
    for (const std::size_t source : steps[i].sources) {
      if (sites[source] == here || !copies.emplace(source, here).second) continue;
      const Route route = given.choices.routes[sites[source]][here];
      cost += steps[source].count * (route.fixed + route.per_element * steps[source].sent);
    }
    cost += given.choices.sites[here].costs[i];
    kept[here].insert(steps[i].resident.begin(), steps[i].resident.end());
    live[here] = std::max(live[here], steps[i].live);
  }
  for (std::size_t site = 0; site < kept.size(); ++site) {
    for (const std::size_t id : kept[site]) live[site] += given.network.resident[id];
    const Site& own = given.choices.sites[site];
    if (live[site] * own.element_bytes > own.capacity_bytes) return kNever;
  }
  return cost;
}

double brute_force(const Case& given) {
  Assignment sites(given.network.layers.size());
  double best = kNever;
  for (std::size_t digit = 0; digit < sites.size();) {
    best = std::min(best, simulate(given, sites));
    for (digit = 0; digit < sites.size() && ++sites[digit] == given.choices.sites.size(); ++digit)
      sites[digit] = 0;
  }
  return best;
}

/// Returns how many of the optima use several sites.
int expect_optimal(std::size_t extra_sources, bool tight) {
  std::mt19937 random(7);
  int splits = 0;
  for (int round = 0; round < 150; ++round) {
    const std::size_t sites = 2 + random() % 2;
    const Case given =
        random_case(random, {1 + random() % (sites == 2 ? 9 : 6), sites, extra_sources, tight});
    const Placement found = place(given.network, given.choices);
    EXPECT_TRUE(found.exact) << round;
    EXPECT_EQ(found.sites ? simulate(given, *found.sites) : kNever, brute_force(given)) << round;
    if (found.sites && std::set(found.sites->begin(), found.sites->end()).size() > 1) ++splits;
  }
  return splits;
}

TEST(Placement, EqualsBruteForceOnChains) { EXPECT_GT(expect_optimal(0, false), 50); }

TEST(Placement, EqualsBruteForceOnChainsThatOverfillMemories) {
  EXPECT_GT(expect_optimal(0, true), 50);
}

TEST(Placement, EqualsBruteForceOnSmallBranchingGraphs) {
  EXPECT_GT(expect_optimal(2, false), 50);
  EXPECT_GT(expect_optimal(1, true), 50);
}

TEST(Placement, IsNeverWorseThanOneSiteOnTangledGraphs) {
  std::mt19937 random(11);
  int inexact = 0;
  for (int round = 0; round < 12; ++round) {
    Case given = random_case(random, {.steps = 80, .sites = 2 + random() % 2, .extra_sources = 3});
    if (round % 2 == 1) given.choices.sites[1].capacity_bytes = 200;
    const Placement found = place(given.network, given.choices);
    ASSERT_TRUE(found.sites);
    for (std::size_t site = 0; site < given.choices.sites.size(); ++site)
      EXPECT_LE(simulate(given, *found.sites), simulate(given, Assignment(80, site))) << round;
    inexact += found.exact ? 0 : 1;
  }
  EXPECT_GT(inexact, 6);
}

TEST(Placement, ALongChainIsExact) {
  std::mt19937 random(3);
  const Case given = random_case(random, {.steps = 3000, .sites = 3});
  EXPECT_TRUE(place(given.network, given.choices).exact);
}

TEST(Placement, ManyBranchesEachGoWhereTheyAreCheapest) {
  // Forty lookups feed one layer. The even ones save more on site 1 than their transfer costs.
  constexpr std::size_t kLookups = 40;
  Case given{.network = {}, .choices = {{{}, {}}, {{{}, {5, 0}}, {{5, 0}, {}}}}};
  NetworkLayer join;
  Assignment expected;
  for (std::size_t i = 0; i < kLookups; ++i) {
    given.network.layers.emplace_back();
    join.sources.push_back(i);
    given.choices.sites[0].costs.push_back(10);
    given.choices.sites[1].costs.push_back(i % 2 == 0 ? 2 : 8);
    expected.push_back(1 - i % 2);
  }
  given.network.layers.push_back(join);
  given.choices.sites[0].costs.push_back(1);
  given.choices.sites[1].costs.push_back(1000);
  expected.push_back(0);
  EXPECT_EQ(place(given.network, given.choices).sites, expected);
}

}  // namespace
}  // namespace ridgebench::advice
