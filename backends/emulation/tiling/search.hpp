#pragma once
#include <algorithm>
#include <vector>

#include "backends/emulation/engine/fold.hpp"
#include "backends/emulation/tiling/builder.hpp"

namespace ridgebench::emulation {

/// Branch and bound: finds the fastest of `tilings` exactly, timing only those whose lower bound
/// could still win. A `Writer(job, setting, tiling)` has `least_ticks()`, `reserve(builder)` and
/// `write(builder, first_only)`. Each tiling stands for its `variants`, and its bound must hold for
/// them all.
template <class Writer, class Tiling, class Variants>
Tiled search(const typename Writer::Job& job, const Setting& setting,
             const std::vector<Tiling>& tilings, const Variants& variants, double to_beat) {
  std::vector<std::pair<double, const Tiling*>> ranked;
  ranked.reserve(tilings.size());
  for (const Tiling& tiling : tilings)
    ranked.emplace_back(Writer(job, setting, tiling).least_ticks(), &tiling);
  std::ranges::sort(ranked);

  Tiled best{.ticks = to_beat};
  const auto build = [&](const Tiling& tiling, bool first_only,
                         bool with_operations) -> std::optional<CoreKernel> {
    Writer writer(job, setting, tiling);
    if (first_only && writer.least_ticks() >= best.ticks) return std::nullopt;
    Builder builder(setting, with_operations);
    writer.reserve(builder);
    if (!builder.overflow()) return writer.write(builder, first_only);
    best.too_small = builder.overflow();
    return std::nullopt;
  };
  const ChipLayout& machine = setting.target.machine;
  std::optional<Tiling> winner;
  const auto attempt = [&](const Tiling& tiling) {
    const auto first = build(tiling, true, false);
    if (!first) return;
    Tally tally(machine);
    tally.add(first->groups[0].body);
    if (real(first->launch) + std::ranges::max(tally.busy) >= best.ticks ||
        fold(machine, *first) >= best.ticks)
      return;
    auto kernel = build(tiling, false, false);
    if (const double ticks = fold(machine, *kernel); ticks < best.ticks) {
      best.kernel = std::move(kernel);
      best.ticks = ticks;
      winner = tiling;
    }
  };
  for (const auto& [least, tiling] : ranked) {
    if (least >= best.ticks) break;
    for (const Tiling& variant : variants(*tiling)) attempt(variant);
  }
  if (winner && setting.with_operations) best.kernel = build(*winner, false, true);
  return best;
}

}  // namespace ridgebench::emulation
