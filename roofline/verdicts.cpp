#include "roofline/verdicts.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace ridgebench {
namespace {

struct Claim {
  Family family;
  Chip chip;
  const char* statement;
};

constexpr std::array kClaims{Claim{Family::cnn, Chip::tpu, "TPUs suit CNNs"},
                             Claim{Family::fc, Chip::gpu, "GPUs suit FC layers"},
                             Claim{Family::rnn, Chip::cpu, "CPUs suit RNNs"}};

struct Entrant {
  const Device* device;
  Total total;
};

/// The basis that most devices have; a meter wins a draw.
std::optional<PowerBasis> common_basis(const std::vector<Entrant>& entrants) {
  std::map<PowerBasis, int> votes;
  for (const auto& [device, total] : entrants) {
    if (total.complete && total.power_basis) ++votes[*total.power_basis];
  }
  if (votes.empty()) return std::nullopt;
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

Standing standing_of(const Total& total, const Ranking& ranking) {
  Standing standing{total.device, total.dtype, total.chips, total.provenance};
  const bool by_power = ranking.metric == Metric::perf_per_watt;
  const auto value = std::array{total.ops_per_s, total.peak_fraction,
                                total.ops_per_joule}[static_cast<std::size_t>(ranking.metric)];
  if (!total.complete) {
    standing.unranked = concat("ran ", total.layers_ran, " of ", total.layers, " layers");
  } else if (!value) {
    standing.unranked = by_power ? "its watts are unknown; give them with --tdp" : "no known peak";
  } else if (by_power && total.power_basis && total.power_basis != ranking.power_basis) {
    standing.unranked = concat("its watts have another basis (", *total.power_basis, ")");
  } else {
    standing.value = value;
    standing.validated = total.uncertainty.has_value();
    standing.margin = total.uncertainty.value_or(kUnvalidatedMargin);
  }
  return standing;
}

Ranking rank(const std::vector<Entrant>& entrants, Metric metric) {
  Ranking ranking{.metric = metric};
  if (metric == Metric::perf_per_watt) ranking.power_basis = common_basis(entrants);
  for (const auto& entrant : entrants)
    ranking.standings.push_back(standing_of(entrant.total, ranking));
  std::ranges::stable_sort(ranking.standings, std::greater{}, &Standing::value);
  if (ranking.standings.size() < 2 || !ranking.standings[1].value) return ranking;

  // A margin is a factor either way, so that even one above 100% leaves a positive lower end.
  const auto factor = [](const Standing& standing) { return 1 + standing.margin.value_or(0); };
  const double least_of_best = *ranking.standings[0].value / factor(ranking.standings[0]);
  for (const auto& standing : ranking.standings) {
    if (!standing.value) break;
    if (*standing.value * factor(standing) >= least_of_best) {
      ranking.winners.push_back(standing.device);
    }
    ranking.provisional = ranking.provisional || !standing.validated;
  }
  return ranking;
}

Outcome judge(const Ranking& ranking, const std::vector<Entrant>& entrants, Chip chip) {
  const auto claimed = [&](const std::string& name) {
    return std::ranges::any_of(entrants, [&](const Entrant& entrant) {
      return entrant.device->name == name && entrant.device->chip == chip;
    });
  };
  std::set<bool> sides;
  for (const auto& standing : ranking.standings) {
    if (standing.value) sides.insert(claimed(standing.device));
  }
  if (sides.size() < 2) return Outcome::untested;
  if (std::ranges::all_of(ranking.winners, claimed)) return Outcome::holds;
  return std::ranges::any_of(ranking.winners, claimed) ? Outcome::tie : Outcome::fails;
}

/// If the complete entrants differ in a property, a sentence that lists it for each.
template <class Property>
std::optional<std::string> difference(const std::vector<Entrant>& entrants, std::string_view what,
                                      Property property) {
  std::set<std::string> distinct;
  std::vector<std::string> parts;
  for (const auto& entrant : entrants) {
    const std::string value = property(entrant);
    if (!entrant.total.complete || value.empty()) continue;
    distinct.insert(value);
    parts.push_back(concat(entrant.total.device, " ", value));
  }
  if (distinct.size() < 2) return std::nullopt;
  return concat(what, ": ", join(parts, "; "), ".");
}

Verdict verdict_on(Family family, const std::vector<Entrant>& entrants) {
  Verdict verdict{.family = family, .layers = entrants.front().total.layers};
  const auto unlike =
      difference(entrants, "Classes or years differ, so the share of each one's own peak leads",
                 [](const Entrant& entrant) {
                   const auto& year = entrant.device->year;
                   return concat(entrant.device->device_class, year ? concat(", ", *year) : "");
                 });
  for (const auto& caveat :
       {unlike,
        difference(entrants, "Precisions differ", [](const Entrant& e) { return e.total.dtype; }),
        difference(entrants, "Chip counts differ",
                   [](const Entrant& e) { return concat(e.total.chips); }),
        difference(entrants, "Watts cover different parts", [](const Entrant& e) {
          return e.total.power_scope ? concat(*e.total.power_scope) : "";
        })}) {
    if (caveat) verdict.caveats.push_back(*caveat);
  }

  std::array metrics{Metric::speed, Metric::peak_fraction, Metric::perf_per_watt};
  if (unlike) std::swap(metrics[0], metrics[1]);
  const auto* claim = std::ranges::find(kClaims, family, &Claim::family);
  for (const Metric metric : metrics) {
    Ranking ranking = rank(entrants, metric);
    if (claim != kClaims.end()) {
      verdict.claim = claim->statement;
      ranking.outcome = judge(ranking, entrants, claim->chip);
    }
    verdict.rankings.push_back(std::move(ranking));
  }
  return verdict;
}

}  // namespace

std::optional<Family> family_of(std::string_view kind) {
  if (kind == "conv" || kind == "deconv") return Family::cnn;
  if (kind == "gemm") return Family::fc;
  if (kind == "lstm" || kind == "gru" || kind == "rnn") return Family::rnn;
  if (kind == "stencil" || kind == "elastic") return Family::stencil;
  return std::nullopt;
}

std::vector<Verdict> family_verdicts(std::span<const Record> records,
                                     std::span<const Device> devices) {
  struct Field {
    std::set<std::pair<std::string_view, Count>> layers;
    std::map<std::string_view, std::vector<const Record*>> by_device;
  };
  std::map<Family, Field> fields;
  for (const Record& record : records) {
    if (const auto family = family_of(record.kind)) {
      fields[*family].layers.emplace(record.workload, record.index);
      fields[*family].by_device[record.device].push_back(&record);
    }
  }
  std::vector<Verdict> verdicts;
  for (const auto& [family, field] : fields) {
    std::vector<Entrant> entrants;
    for (const Device& device : devices) {
      if (const auto own = field.by_device.find(device.name); own != field.by_device.end()) {
        entrants.push_back({&device, add_up(own->second, std::ssize(field.layers))});
      }
    }
    if (!entrants.empty()) verdicts.push_back(verdict_on(family, entrants));
  }
  return verdicts;
}

}  // namespace ridgebench
