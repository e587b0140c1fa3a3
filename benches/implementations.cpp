#include "benches/implementations.hpp"

#include <algorithm>

namespace ridgebench {

std::vector<std::string> chosen_implementations(const Backend& backend, const Layer& layer,
                                                const std::string& asked) {
  auto impls = backend.implementations(layer);
  if (asked == "all") return impls;
  if (std::ranges::find(impls, asked) != impls.end()) return {asked};
  // Emulated and modelled devices ignore an implementation that they lack.
  if (!asked.empty() && backend.device().provenance == Provenance::measured) return {};
  std::erase_if(impls, [&](const std::string& impl) { return backend.opt_in(impl); });
  return impls;
}

}  // namespace ridgebench
