#include "benches/requests.hpp"

#include <algorithm>

namespace ridgebench {

Neighbours neighbours_of(const Workload& workload, std::size_t index) {
  const auto [first, later] = std::ranges::equal_range(workload.edges, index, {}, &Edge::to);
  // A reader comes after its source, and nearly always soon after.
  const auto end = workload.edges.end();
  return {.before = first != later,
          .after = std::ranges::find(later, end, index, &Edge::from) != end};
}

std::vector<std::string> chosen_implementations(const Backend& backend, const Layer& layer,
                                                const std::string& asked) {
  auto impls = backend.implementations(layer);
  if (asked == "all") return impls;
  if (std::ranges::find(impls, asked) != impls.end()) return {asked};
  // A choice that is meant for the real devices passes a predicted one by.
  if (!asked.empty() && backend.device().provenance == Provenance::measured) return {};
  std::erase_if(impls, [&](const std::string& impl) { return backend.opt_in(impl); });
  return impls;
}

}  // namespace ridgebench
