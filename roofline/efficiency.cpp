#include "roofline/efficiency.hpp"

#include <algorithm>

namespace ridgebench {

std::optional<double> ops_per_joule_on(const Total& total, PowerBasis basis) {
  if (total.power_basis == basis) return total.ops_per_joule;
  return basis == PowerBasis::tdp ? total.tdp_ops_per_joule : std::nullopt;
}

std::optional<PowerBasis> common_basis(std::span<const Total* const> totals) {
  const auto ranked_on = [&](PowerBasis basis) {
    return std::ranges::count_if(totals, [&](const Total* total) {
      return total->may_be_ranked() && ops_per_joule_on(*total, basis);
    });
  };
  const auto with_watts = std::ranges::count_if(totals, [](const Total* total) {
    return total->may_be_ranked() && (total->ops_per_joule || total->tdp_ops_per_joule);
  });
  if (with_watts == 0) return std::nullopt;
  for (const PowerBasis basis : {PowerBasis::metered, PowerBasis::activity}) {
    if (ranked_on(basis) == with_watts) return basis;
  }
  return std::ranges::max({PowerBasis::tdp, PowerBasis::metered, PowerBasis::activity}, {},
                          ranked_on);
}

std::optional<double> break_even_watts(const Total& total, double leader) {
  if (!total.may_be_ranked() || !total.time_s || leader <= 0) return std::nullopt;
  return real(total.ops - total.host_ops) / *total.time_s / leader;
}

}  // namespace ridgebench
