#include "roofline/advice/hints.hpp"

#include <algorithm>
#include <functional>
#include <iterator>

#include "roofline/advice/padding.hpp"
#include "roofline/advice/profile.hpp"

namespace ridgebench::advice {
namespace {

constexpr double kNotablePadding = 0.2;
constexpr double kNotableNetworkSaving = 0.005;

std::optional<double> predicted_saving(const Candidate& candidate, DType dtype,
                                       const PaddingHint& hint) {
  if (!candidate.predict_s) return std::nullopt;
  const auto before = candidate.predict_s(hint.layer, dtype);
  const auto after = candidate.predict_s(hint.trimmed_layer, dtype);
  return before && after ? std::optional(1 - *after / *before) : std::nullopt;
}

bool padding_matters(const PaddingHint& hint) {
  if (!hint.saving) return 1 - real(hint.size) / real(hint.padded) >= kNotablePadding;
  // Less work takes less time anyway, so the saving must be clearly more than the work removed.
  return *hint.saving >= 0.02 + 1.5 * (1 - real(hint.trimmed) / real(hint.size));
}

std::vector<PaddingHint> hints_on(const Comparison& comparison, const ShortlistEntry& entry) {
  const Candidate& candidate = comparison.candidate(entry.candidate);
  const auto unit = padding_unit(candidate.device);
  if (!unit) return {};
  const Network& network = *comparison.asked().network;
  const Estimates& estimates = *comparison.asked().estimates[entry.candidate];
  std::vector<PaddingHint> hints;
  for (const LayerShape& shape :
       costliest_shapes(network, estimates, summed_time_s(network, estimates))) {
    for (const TileQuantisation& each :
         tile_quantisation(network.layers[shape.first].layer, unit->width)) {
      if (network.generation && each.key == "kv") continue;  // It grows with every token.
      PaddingHint hint{entry.device, shape.names, shape.layer, each.key,   each.size,
                       each.trimmed, each.padded, unit->width, unit->noun, to_text(each.layer)};
      hint.saving = predicted_saving(candidate, entry.dtype, hint);
      if (hint.saving) hint.network_saving = *hint.saving * shape.share;
      if (padding_matters(hint)) hints.push_back(std::move(hint));
    }
  }
  std::ranges::stable_sort(hints, std::greater{}, &PaddingHint::network_saving);
  return hints;
}

}  // namespace

std::vector<PaddingHint> padding_hints(const Comparison& comparison, const Shortlist& shortlist) {
  std::vector<PaddingHint> hints;
  for (const ShortlistEntry& entry : shortlist.entries)
    std::ranges::move(hints_on(comparison, entry), std::back_inserter(hints));
  return hints;
}

std::vector<PaddingHint> notable_hints(std::vector<PaddingHint> hints, const Shortlist& shortlist) {
  const auto& entries = shortlist.entries;
  std::erase_if(hints, [&](const PaddingHint& hint) {
    const auto entry = std::ranges::find(entries, hint.device, &ShortlistEntry::device);
    return (entry->unranked && entry != entries.begin()) ||
           hint.network_saving.value_or(1) < kNotableNetworkSaving;
  });
  std::ranges::stable_sort(hints, std::greater{}, [&](const PaddingHint& hint) {
    return std::pair(hint.device == entries.front().device, hint.network_saving);
  });
  return hints;
}

}  // namespace ridgebench::advice
