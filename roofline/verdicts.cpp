#include "roofline/verdicts.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "roofline/efficiency.hpp"
#include "roofline/ranking.hpp"

namespace ridgebench {
namespace {

struct FamilyClaim {
  Family family;
  Chip chip;
  const char* statement;
};

constexpr std::array kClaims{FamilyClaim{Family::cnn, Chip::tpu, "TPUs suit CNNs"},
                             FamilyClaim{Family::fc, Chip::gpu, "GPUs suit FC layers"},
                             FamilyClaim{Family::rnn, Chip::cpu, "CPUs suit RNNs"}};

struct Entrant {
  const Device* device;
  Total total;
};

/// Sets the families that only a ranking by perf/W has.
void add_watts(Standing& standing, const Total& total, std::optional<PowerBasis> basis) {
  for (const auto each : {PowerBasis::metered, PowerBasis::activity, PowerBasis::tdp}) {
    if (const auto value = ops_per_joule_on(total, each))
      standing.by_basis.emplace(name_of(each), *value);
  }
  standing.value = basis ? ops_per_joule_on(total, *basis) : std::nullopt;
  if (standing.by_basis.empty()) {
    standing.unranked = "its watts are unknown; give them with --tdp";
  } else if (!standing.value) {
    standing.unranked =
        concat("its watts have another basis (", standing.by_basis.begin()->first, ")");
  }
}

Standing standing_of(const Total& total, const Ranking& ranking) {
  Standing standing{total.device, total.dtype, total.chips, total.provenance};
  if (!total.complete) {
    standing.unranked = concat("ran ", total.layers_ran, " of ", total.layers, " layers");
  } else if (total.time_s == 0) {
    standing.unranked = "its layers are all fused into others";
  } else if (total.too_narrow) {
    standing.unranked = "int8 is too narrow to simulate or train in; --precision 8 ranks it";
  } else if (ranking.metric == Metric::perf_per_watt) {
    add_watts(standing, total, ranking.power_basis);
  } else {
    standing.value = ranking.metric == Metric::speed ? total.ops_per_s : total.peak_fraction;
    if (!standing.value) standing.unranked = "no known peak";
  }
  if (!standing.value) return standing;
  const Score score =
      Score{.margin = *total.margin, .validated = total.uncertainty.has_value()}.with_watts_on(
          ranking.power_basis);
  standing.margin = score.margin;
  standing.validated = score.validated;
  return standing;
}

Ranking rank(const std::vector<Entrant>& entrants, Metric metric) {
  Ranking ranking{.metric = metric};
  std::vector<const Total*> totals(entrants.size());
  std::ranges::transform(entrants, totals.begin(), [](const Entrant& each) { return &each.total; });
  if (metric == Metric::perf_per_watt) ranking.power_basis = common_basis(totals);
  auto& standings = ranking.standings;
  for (const Total* total : totals) standings.push_back(standing_of(*total, ranking));
  const auto best = std::ranges::max_element(standings, {}, &Standing::value)->value;
  for (std::size_t i = 0; ranking.power_basis && i < totals.size(); ++i) {
    if (!standings[i].value) standings[i].break_even_w = break_even_watts(*totals[i], *best);
  }
  std::ranges::stable_sort(standings, std::greater{}, &Standing::value);
  if (standings.size() < 2 || !standings[1].value) return ranking;

  std::vector<Score> scores;
  for (const Standing& each : standings) {
    if (each.value) scores.push_back({1 / *each.value, each.margin.value_or(0), each.validated});
  }
  const Leaders leaders = leaders_of(scores);
  for (std::size_t i = 0; i < leaders.count; ++i) ranking.winners.push_back(standings[i].device);
  ranking.provisional = leaders.provisional;
  return ranking;
}

/// Sets the outcome of the claim that one kind of chip wins. It is provisional unless the best chip
/// of that kind and the best of the others are both validated.
void judge(Ranking& ranking, const std::vector<Entrant>& entrants, Chip chip) {
  const auto claimed = [&](const std::string& name) {
    return std::ranges::any_of(entrants, [&](const Entrant& entrant) {
      return entrant.device->name == name && entrant.device->chip == chip;
    });
  };
  std::map<bool, bool> validated_by_side;
  for (const auto& standing : ranking.standings) {
    if (standing.value) validated_by_side.try_emplace(claimed(standing.device), standing.validated);
  }
  if (validated_by_side.size() < 2) {
    ranking.outcome = Outcome::untested;
    return;
  }
  ranking.provisional =
      ranking.provisional || !validated_by_side[true] || !validated_by_side[false];
  if (std::ranges::all_of(ranking.winners, claimed)) {
    ranking.outcome = Outcome::holds;
  } else {
    ranking.outcome = std::ranges::any_of(ranking.winners, claimed) ? Outcome::tie : Outcome::fails;
  }
}

/// If the complete entrants differ in a property, a sentence that says which have each value.
template <class Property>
std::optional<std::string> difference(const std::vector<Entrant>& entrants, std::string_view what,
                                      Property property) {
  std::map<std::string, std::vector<std::string>> devices;
  for (const auto& entrant : entrants) {
    const std::string value = property(entrant);
    if (entrant.total.may_be_ranked() && !value.empty())
      devices[value].push_back(entrant.total.device);
  }
  if (devices.size() < 2) return std::nullopt;
  std::vector<std::string> parts;
  parts.reserve(devices.size());
  for (const auto& [value, own] : devices)
    parts.push_back(concat(join(own, ", "), " (", value, ")"));
  return concat(what, ": ", join(parts, "; "), ".");
}

std::string precision_text(const Entrant& entrant) {
  const Total& total = entrant.total;
  return concat(total.dtype, total.weights_dtype ? ", weights " + *total.weights_dtype : "");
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
       {unlike, difference(entrants, "Precisions differ", precision_text),
        difference(entrants, "Chip counts differ",
                   [](const Entrant& e) { return concat(e.total.chips); }),
        difference(entrants, "Runtimes differ", [](const Entrant& e) { return e.total.runtime; }),
        difference(entrants, "Watts cover different parts", [](const Entrant& e) {
          return e.total.power_scope ? concat(*e.total.power_scope) : "";
        })}) {
    if (caveat) verdict.caveats.push_back(*caveat);
  }

  std::array metrics{Metric::speed, Metric::peak_fraction, Metric::perf_per_watt};
  if (unlike) std::swap(metrics[0], metrics[1]);
  const auto* claim = std::ranges::find(kClaims, family, &FamilyClaim::family);
  for (const Metric metric : metrics) {
    Ranking ranking = rank(entrants, metric);
    if (claim != kClaims.end()) {
      verdict.claim = claim->statement;
      judge(ranking, entrants, claim->chip);
    }
    verdict.rankings.push_back(std::move(ranking));
  }
  return verdict;
}

}  // namespace

std::optional<Family> family_of(std::string_view kind) {
  if (kind == "conv" || kind == "deconv") return Family::cnn;
  if (kind == "gemm" || kind == "moe") return Family::fc;
  if (kind == "lstm" || kind == "gru" || kind == "rnn") return Family::rnn;
  if (kind == "stencil" || kind == "elastic") return Family::stencil;
  return std::nullopt;
}

std::vector<Verdict> family_verdicts(std::span<const Record> records,
                                     std::span<const Device> devices) {
  struct FamilyRecords {
    std::set<std::pair<std::string_view, Count>> layers;
    std::map<std::string_view, std::vector<const Record*>> by_device;
  };
  std::map<Family, FamilyRecords> families;
  for (const Record& record : records) {
    if (const auto family = family_of(record.gradient_of.value_or(record.kind))) {
      families[*family].layers.emplace(record.workload, record.index);
      families[*family].by_device[record.device].push_back(&record);
    }
  }
  std::vector<Verdict> verdicts;
  for (const auto& [family, found] : families) {
    std::vector<Entrant> entrants;
    for (const Device& device : devices) {
      if (const auto own = found.by_device.find(device.name); own != found.by_device.end()) {
        entrants.push_back(
            {&device, add_up(own->second, std::ssize(found.layers), HostLayers::left_out)});
      }
    }
    if (!entrants.empty()) verdicts.push_back(verdict_on(family, entrants));
  }
  return verdicts;
}

}  // namespace ridgebench
