#pragma once
#include "backends/emulation/tiling/target.hpp"

namespace ridgebench::emulation {

/// How attention's queries are dealt to the cores. A task is a block of rows that share their keys:
/// `positions` queries of each of `heads` heads of one group. The cores divide the groups, the
/// heads and the splits of the keys, and `lanes` of them take blocks of positions in turn, so that
/// a causal mask loads them evenly.
struct AttentionTasks {
  /// Rounds of the lanes whose tasks all visit as many keys: the last that any of their rows sees.
  struct Band {
    Span rounds;  ///< Along `kX`. The rounds end with the queries, so the first may start below 0.
    Count keys = 0;  ///< In each split.
  };

  Count heads = 1;
  Count positions = 1;
  Count lanes = 1;
  Shape extent{};  ///< Groups, splits (`kImage`), a group's heads (`kY`), and one round (`kX`).
  Shape chunk{};   ///< One core's part of that.
  std::vector<Band> bands{};

  [[nodiscard]] Count rows() const { return heads * positions; }
};

/// The division, into tasks of at most `most_rows`, that leaves the busiest core the least to do.
[[nodiscard]] AttentionTasks deal_tasks(const AttentionJob& job, const MatrixPath& path,
                                        Count most_rows);

}  // namespace ridgebench::emulation
