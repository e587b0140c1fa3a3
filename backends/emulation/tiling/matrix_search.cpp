// The tilings that are tried for a matrix product.
#include "backends/emulation/tiling/matrix_writer.hpp"
#include "backends/emulation/tiling/search.hpp"

namespace ridgebench::emulation {
namespace {

/// Adds `shape` unless it is there.
void add_new(std::vector<Shape>& shapes, const Shape& shape) {
  if (std::ranges::find(shapes, shape) == shapes.end()) shapes.push_back(shape);
}

/// The largest part of `shape` along `axes` with about `most` cells. Inner axes fill first, and
/// only the first that does not fit is cut evenly, so there is one ragged edge at most.
Shape fill(Shape shape, AxisSet axes, Count most, Count inner_granule = 1) {
  for (int axis = kAxes - 1; axis >= 0; --axis) {
    if (!has(axes, axis)) continue;
    const Count whole = shape[axis];
    shape[axis] = balanced(whole, std::max(inner_granule, most / inner_granule * inner_granule),
                           inner_granule);
    shape[axis] = std::min(shape[axis], whole);
    most = shape[axis] < whole ? 1 : std::max<Count>(1, most / round_up(whole, inner_granule));
    inner_granule = 1;
  }
  return shape;
}

/// A part of the depth. All taps of a few channels are better than one tap of many, since the taps
/// share their input.
Shape depth_part(Shape shape, Count most, Count granule) {
  const Count taps = volume(shape, kTaps);
  if (taps * granule <= most) return fill(shape, only(kChannel), most / taps, granule);
  shape[kChannel] = std::min(shape[kChannel], granule);
  return fill(shape, kTaps, std::max<Count>(1, most / granule));
}

/// Every way to lay the cores out over groups, rows and columns.
std::vector<Shape> core_chunks(const Shape& extent, const MatrixPath& path) {
  const bool flat = volume(extent, kRows) == extent[kX];
  const Shape granule =
      shape_of({{kX, flat ? path.granule.rows : 1}, {kColumn, path.granule.columns}});
  std::vector<Shape> chunks;
  for (Count groups = 1; groups <= path.cores && groups < 2 * extent[kGroup]; ++groups) {
    for (Count columns = 1; groups * columns <= path.cores; ++columns) {
      if (path.cores % (groups * columns) != 0) continue;
      Shape chunk = divide(extent, kRows, path.cores / (groups * columns), granule);
      chunk = divide(divide(chunk, only(kGroup), groups, granule), only(kColumn), columns, granule);
      add_new(chunks, chunk);
    }
  }
  return chunks;
}

void add_schedules(std::vector<MatrixTiling>& tilings, const MatrixPath& path, const Shape& chunk,
                   const Shape& block, Count element_bytes) {
  const Count longest = std::max(round_up(volume(block, kRows), path.granule.rows),
                                 round_up(block[kColumn], path.granule.columns));
  std::vector<Shape> steps;
  for (const Count bytes : path.feed_bytes)
    add_new(steps, depth_part(block, bytes / (longest * element_bytes), path.granule.depth));
  if (steps.empty()) steps.push_back(block);

  const bool many_rows = tile_count(chunk, block, kRows) > 1;
  const bool reuses_a = tile_count(chunk, block, only(kColumn) | kTaps) > 1;
  const int most_slots = tile_count(chunk, block, kParallel) > 1 ? 2 : 1;
  for (const Shape& step : steps) {
    for (int slots = 1; slots <= most_slots; ++slots) {
      tilings.push_back({chunk, block, step, Keep::neither, slots});
      if (reuses_a) tilings.push_back({chunk, block, step, Keep::a, slots});
      if (many_rows && path.keeps_weights) tilings.push_back({chunk, block, step, Keep::b, slots});
    }
  }
}

}  // namespace

Tiled tile(const Contraction& job, const Setting& setting, double to_beat) {
  // An array multiplies rows by columns, so the left operand cannot depend on the column.
  if (!setting.target.matrix || has(job.a.axes(), kColumn)) return {};
  const MatrixPath& path = *setting.target.matrix;
  std::vector<MatrixTiling> tilings;
  for (const Shape& chunk : core_chunks(job.extent, path)) {
    const bool flat = volume(chunk, kRows) == chunk[kX];
    std::vector<Shape> blocks;
    for (const Count rows : path.row_tiles) {
      Shape block = fill(chunk, kRows, rows, flat ? path.granule.rows : 1);
      block[kGroup] = 1;
      for (const Count columns : path.column_tiles) {
        for (const Count depth : path.depth_blocks) {
          add_new(blocks, depth_part(fill(block, only(kColumn), columns, path.granule.columns),
                                     depth, path.granule.depth));
        }
      }
    }
    for (const Shape& block : blocks)
      add_schedules(tilings, path, chunk, block, setting.tensors[job.a.tensor].format.bytes());
  }
  return search<MatrixWriter>(job, setting, tilings, to_beat);
}

}  // namespace ridgebench::emulation
