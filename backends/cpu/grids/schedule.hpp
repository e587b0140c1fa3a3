#pragma once
#include <array>
#include <functional>

#include "models/count.hpp"

namespace ridgebench::cpu {

using Axes = std::array<Count, 3>;  ///< Along z, y and x.

struct Box {
  Axes begin{};
  Axes end{};

  [[nodiscard]] bool empty() const {
    return begin[0] >= end[0] || begin[1] >= end[1] || begin[2] >= end[2];
  }
  [[nodiscard]] bool holds(const Axes& cell) const {
    for (std::size_t a = 0; a < 3; ++a) {
      if (cell[a] < begin[a] || cell[a] >= end[a]) return false;
    }
    return true;
  }

  /// Calls `visit(first cell, cells)`.
  template <class Visit>
  void each_row(Visit visit) const {
    for (Count z = begin[0]; z < end[0]; ++z) {
      for (Count y = begin[1]; y < end[1]; ++y) visit(Axes{z, y, begin[2]}, end[2] - begin[2]);
    }
  }
};

/// How a grid is cut up, and in what order its cells are computed.
struct Blocking {
  /// Limited by a wavefront's halo along x, which is one cache line.
  static constexpr Count kMostWavefrontSteps = 8;

  Axes tile{1, 1, 1};      ///< In cells.
  Count fused = 1;         ///< Sweeps done on one tile before the next tile starts.
  bool stream = false;     ///< Prefetch from DRAM, and store past the caches where possible.
  bool wavefront = false;  ///< Tiles go to a `Wavefront`, and not through the `Schedule`.
  bool operator==(const Blocking&) const = default;
};

/// Orders the work of successive sweeps over a grid, each of which needs the one before within
/// `reach` cells.
///
/// This is temporal blocking with trapezoids. Each thread owns a block. In a run of fused sweeps it
/// first computes what depends on no other block: a region that shrinks by the reach with each
/// sweep. The wedges between blocks follow, after a barrier. Regions are walked in tiles that are
/// skewed back by the reach with each sweep, so a tile needs only earlier ones, and finds its data
/// in the cache. No cell is computed twice.
class Schedule {
 public:
  using Update = std::function<void(Count sweep, const Box& box)>;

  /// Boxes begin at multiples of `line` along x.
  Schedule(const Axes& size, const Axes& reach, Count line, int threads);

  /// Calls `update` from all threads, with every cell in one box of each sweep.
  void run(Count sweeps, const Blocking& blocking, const Update& update) const;

  /// Calls `visit` from each thread with its block.
  void each_block(const std::function<void(const Box&)>& visit) const;

  /// The most sweeps that can be fused before the wedges of a block would meet.
  [[nodiscard]] Count most_fused() const;

 private:
  struct Pass;
  void run_block(const Pass& pass, int block, unsigned wedge_axes) const;
  [[nodiscard]] Count cut(std::size_t axis, Count part) const;
  [[nodiscard]] int blocks() const { return static_cast<int>(parts_[0] * parts_[1] * parts_[2]); }

  Axes size_;
  Axes grain_;
  Axes slope_{};
  Axes parts_{1, 1, 1};
  int threads_;
};

}  // namespace ridgebench::cpu
