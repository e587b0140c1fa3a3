#include "backends/cpu/grids/schedule.hpp"

#include <omp.h>

#include <algorithm>
#include <limits>

namespace ridgebench::cpu {
namespace {

/// A range along one axis whose ends move with each sweep.
struct Span {
  Count begin = 0;
  Count end = 0;
  Count growth = 0;  ///< Outward, per sweep: negative in a block, positive in a wedge.
};

}  // namespace

struct Schedule::Pass {
  Count first;
  Count sweeps;
  Axes tile;
  const Update* update;
};

Schedule::Schedule(const Axes& size, const Axes& reach, Count line, int threads)
    : size_(size), grain_{1, 1, line}, threads_(threads) {
  for (std::size_t a = 0; a < 3; ++a) slope_[a] = round_up(reach[a], grain_[a]);
  // Choose the split that minimises the largest block, halo included. A cut along x also breaks the
  // prefetchers' streams, so it is charged a wider halo.
  const Axes margin{2 * reach[0], 2 * reach[1] + 1, 16 * line};
  double least = std::numeric_limits<double>::infinity();
  for (Count z = threads; z >= 1; --z) {
    for (Count y = threads / z; y >= 1; --y) {
      Axes parts{z, y, threads / (z * y)};
      double cells = 1;
      for (std::size_t a = 0; a < 3; ++a) {
        parts[a] = std::min(parts[a], ceil_div(size[a], grain_[a]));
        cells *= real(ceil_div(size[a], parts[a]) + (parts[a] > 1 ? margin[a] / 2 : 0));
      }
      if (cells < least) {
        least = cells;
        parts_ = parts;
      }
    }
  }
}

Count Schedule::cut(std::size_t axis, Count part) const {
  return ceil_div(size_[axis], grain_[axis]) * part / parts_[axis] * grain_[axis];
}

Count Schedule::most_fused() const {
  Count most = std::numeric_limits<int>::max();
  for (std::size_t a = 0; a < 3; ++a) {
    if (parts_[a] > 1 && slope_[a] > 0) most = std::min(most, 1 + cut(a, 1) / (2 * slope_[a]));
  }
  return most;
}

void Schedule::run(Count sweeps, const Blocking& blocking, const Update& update) const {
  const Count passes = ceil_div(sweeps, std::min(blocking.fused, most_fused()));
  Axes tile = blocking.tile;
  tile[2] = round_up(tile[2], grain_[2]);
  unsigned split_axes = 0;
  for (unsigned a = 0; a < 3; ++a) split_axes |= parts_[a] > 1 ? 1U << a : 0;
#pragma omp parallel num_threads(threads_) if (blocks() > 1)
  for (Count done = 0, left = passes; left > 0; --left) {
    const Pass pass{done, ceil_div(sweeps - done, left), tile, &update};
    // `wedge_axes` is a bit mask. Counting up runs each wedge after those along a subset of its
    // axes, which it depends on.
    for (unsigned wedge_axes = 0; wedge_axes < (pass.sweeps > 1 ? 8U : 1U); ++wedge_axes) {
      if ((wedge_axes & ~split_axes) != 0) continue;
      if (done > 0 || wedge_axes > 0) {
#pragma omp barrier
      }
      for (int block = omp_get_thread_num(); block < blocks(); block += omp_get_num_threads())
        run_block(pass, block, wedge_axes);
    }
    done += pass.sweeps;
  }
}

void Schedule::run_block(const Pass& pass, int block, unsigned wedge_axes) const {
  const auto walk = [&](const std::array<Span, 3>& spans) {
    Box corners;  // Where tiles start, in the first sweep.
    for (std::size_t a = 0; a < 3; ++a) {
      corners.begin[a] = spans[a].begin;
      corners.end[a] = spans[a].end + (pass.sweeps - 1) * (spans[a].growth + slope_[a]);
    }
    Axes at{};
    for (at[2] = corners.begin[2]; at[2] < corners.end[2]; at[2] += pass.tile[2]) {
      for (at[1] = corners.begin[1]; at[1] < corners.end[1]; at[1] += pass.tile[1]) {
        for (at[0] = corners.begin[0]; at[0] < corners.end[0]; at[0] += pass.tile[0]) {
          for (Count sweep = 0; sweep < pass.sweeps; ++sweep) {
            Box box;
            for (std::size_t a = 0; a < 3; ++a) {
              const Count corner = at[a] - sweep * slope_[a];
              const Count grown = sweep * spans[a].growth;
              box.begin[a] = std::max({corner, spans[a].begin - grown, Count{0}});
              box.end[a] = std::min({corner + pass.tile[a], spans[a].end + grown, size_[a]});
            }
            if (!box.empty()) (*pass.update)(pass.first + sweep, box);
          }
        }
      }
    }
  };

  // Blocks also shrink from the grid's two ends. The first block takes the half wedges at both ends
  // and each other block the wedge before it, so all have equal work.
  const Axes part{block / (parts_[1] * parts_[2]), block / parts_[2] % parts_[1],
                  block % parts_[2]};
  for (unsigned far_ends = 0; far_ends <= wedge_axes; ++far_ends) {
    std::array<Span, 3> spans;
    bool mine = (far_ends & ~wedge_axes) == 0;
    for (unsigned a = 0; a < 3; ++a) {
      const bool far = (far_ends >> a & 1U) != 0;
      mine = mine && (!far || part[a] == 0);
      const Count begin = cut(a, far ? parts_[a] : part[a]);
      spans[a] = (wedge_axes >> a & 1U) != 0
                     ? Span{begin, begin, slope_[a]}
                     : Span{begin, cut(a, part[a] + 1), parts_[a] > 1 ? -slope_[a] : 0};
    }
    if (mine) walk(spans);
  }
}

void Schedule::each_block(const std::function<void(const Box&)>& visit) const {
  run(1, {.tile = size_}, [&](Count /*sweep*/, const Box& box) { visit(box); });
}

}  // namespace ridgebench::cpu
