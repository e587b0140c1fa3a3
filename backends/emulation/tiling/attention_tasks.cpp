#include "backends/emulation/tiling/attention_tasks.hpp"

#include <algorithm>
#include <cstdlib>

#include "backends/emulation/tiling/builder.hpp"

namespace ridgebench::emulation {
namespace {

/// A loop's count is fixed, so each length of a task is a loop of its own. Lengths that differ by
/// less than the longest over this share one, which keeps the program short and adds at most 3% of
/// masked blocks.
constexpr Count kMostBands = 32;

/// What a task costs beyond its size, as so many more rows and keys. It only ranks divisions.
constexpr double kSetUp = 128;

class Rounds {
 public:
  Rounds(const Attention& layer, const AttentionTasks& tasks)
      : layer_(layer), positions_(tasks.positions), step_(tasks.lanes * tasks.positions) {}

  [[nodiscard]] Count count() const { return ceil_div(layer_.q, step_); }
  [[nodiscard]] Span span(Count first, Count last) const {
    return {kX, start(first), last - first + 1, step_};
  }

  /// The keys that the round's longest task needs. It only rises, or only falls, with the round.
  [[nodiscard]] Count keys(Count round) const {
    const Count first = start(round) + (layer_.causal ? step_ - positions_ : 0);
    return layer_.seen(first + positions_ - 1).end - layer_.seen(std::max<Count>(first, 0)).begin;
  }

 private:
  [[nodiscard]] Count start(Count round) const { return layer_.q - (count() - round) * step_; }

  const Attention& layer_;
  Count positions_;
  Count step_;
};

std::vector<AttentionTasks::Band> bands_of(const Rounds& rounds, Count splits) {
  const Count end = rounds.count();
  const Count tolerance = std::max(rounds.keys(0), rounds.keys(end - 1)) / kMostBands;
  std::vector<AttentionTasks::Band> bands;
  for (Count first = 0, last = 0; first < end; first = ++last) {
    for (Count beyond = end; beyond - last > 1;) {
      const Count middle = last + (beyond - last) / 2;
      (std::abs(rounds.keys(middle) - rounds.keys(first)) <= tolerance ? last : beyond) = middle;
    }
    bands.push_back({rounds.span(first, last),
                     ceil_div(std::max(rounds.keys(first), rounds.keys(last)), splits)});
  }
  return bands;
}

double busiest_load(const AttentionJob& job, const AttentionTasks& tasks) {
  const Rounds rounds(job.layer, tasks);
  const Count last = rounds.count() - 1;
  const double keys = real(rounds.keys(0) + rounds.keys(last / 2) + rounds.keys((last + 1) / 2) +
                           rounds.keys(last)) /
                      real(4 * job.splits);
  return real(tasks.chunk[kGroup]) * real(ceil_div(tasks.chunk[kY], tasks.heads)) * real(last + 1) *
         (real(tasks.rows()) + kSetUp) * (keys + kSetUp);
}

}  // namespace

AttentionTasks deal_tasks(const AttentionJob& job, const MatrixPath& path, Count most_rows) {
  const Attention& layer = job.layer;
  const Count groups = layer.batch * layer.kv_heads;
  const Count sharing = layer.heads / layer.kv_heads;
  const Count cores = path.cores / job.splits;
  AttentionTasks best;
  double least = kUnlimited;
  // Stack only the heads that fill a block beside all their queries, or as many as possible.
  for (const Count most_heads : {std::max<Count>(1, most_rows / layer.q), most_rows}) {
    AttentionTasks tasks{.heads = balanced(sharing, most_heads)};
    const Count stacks = ceil_div(sharing, tasks.heads);
    const Count most_positions = std::min(most_rows / tasks.heads, layer.q);
    const Count granule = ceil_div(path.granule.rows, tasks.heads);
    for (Count by_group = std::min(cores, groups); by_group > 0; --by_group) {
      for (Count by_head = std::min(cores / by_group, stacks); by_head > 0; --by_head) {
        const Count lanes = cores / (by_group * by_head);
        const Count rounds = ceil_div(layer.q, lanes * most_positions);
        tasks.positions =
            std::min(most_positions, round_up(ceil_div(layer.q, lanes * rounds), granule));
        tasks.lanes = ceil_div(layer.q, rounds * tasks.positions);
        tasks.chunk = shape_of({{kGroup, ceil_div(groups, by_group)},
                                {kY, ceil_div(stacks, by_head) * tasks.heads},
                                {kX, tasks.positions}});
        if (const double load = busiest_load(job, tasks); load < least) {
          least = load;
          best = tasks;
        }
      }
    }
  }
  best.extent = shape_of(
      {{kGroup, groups}, {kImage, job.splits}, {kY, sharing}, {kX, best.lanes * best.positions}});
  best.bands = bands_of(Rounds(layer, best), job.splits);
  return best;
}

}  // namespace ridgebench::emulation
