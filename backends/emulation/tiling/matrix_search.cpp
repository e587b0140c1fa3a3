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
Shape depth_part(const Contraction& job, Shape shape, Count most, Count granule) {
  if (job.gathers_taps) return fill(shape, kDepth, std::max(granule, most / granule * granule));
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

/// The candidate blocks. The path lists its sizes in rising order, so each loop stops at the first
/// that covers the chunk.
std::vector<Shape> blocks_of(const Contraction& job, const Shape& chunk, const MatrixPath& path) {
  const auto covers = [&](const Shape& block, AxisSet axes) {
    return volume(block, axes) == volume(chunk, axes);
  };
  const bool flat = volume(chunk, kRows) == chunk[kX];
  std::vector<Shape> blocks;
  for (const Count rows : path.row_tiles) {
    Shape band = fill(chunk, kRows, rows, flat ? path.granule.rows : 1);
    band[kGroup] = 1;
    for (const Count columns : path.column_tiles) {
      const Shape tile = fill(band, only(kColumn), columns, path.granule.columns);
      for (const Count depth : path.depth_blocks) {
        const Shape block = depth_part(job, tile, depth, path.granule.depth);
        add_new(blocks, block);
        if (covers(block, kDepth)) break;
      }
      if (covers(tile, only(kColumn))) break;
    }
    if (covers(band, kRows)) break;
  }
  return blocks;
}

/// Whether a block's operands and sums fit in the path's window, if it has one.
bool fits_window(const Contraction& job, const Setting& setting, const Shape& block) {
  const MatrixPath& path = *setting.target.matrix;
  const auto bytes = [&](const Access& access, Encoding format) {
    return patch_bytes(access, path.padding_a, format, block);
  };
  return !path.window_bytes || bytes(job.a, setting.tensors[job.a.tensor].format) +
                                       bytes(job.b, setting.tensors[job.b.tensor].format) +
                                       bytes(job.out, {Element::f32}) <=
                                   *path.window_bytes;
}

/// Keeps the blocks that fit the window and are not contained in a larger one that fits.
void keep_largest(std::vector<Shape>& blocks, const Contraction& job, const Setting& setting) {
  std::erase_if(blocks, [&, smallest = blocks.front()](const Shape& block) {
    return block != smallest && !fits_window(job, setting, block);
  });
  std::erase_if(blocks, [fitting = blocks](const Shape& block) {
    return std::ranges::any_of(fitting, [&](const Shape& other) {
      return other != block && std::ranges::equal(other, block, std::greater_equal{});
    });
  });
}

/// The cores' parts. A compiler with windows does not search where a GEMM is one window for each
/// core: it deals out the columns if their tiles divide evenly or the rows are few, else the rows.
std::vector<Shape> chunks_of(const Contraction& job, const Setting& setting) {
  const MatrixPath& path = *setting.target.matrix;
  const Shape& extent = job.extent;
  if (path.window_bytes && volume(extent) == extent[kX] * extent[kChannel] * extent[kColumn]) {
    const Count tiles = ceil_div(extent[kColumn], path.granule.columns);
    const bool by_columns =
        tiles % path.cores == 0 || (tiles > 1 && extent[kX] < path.granule.columns);
    const Shape chunk =
        divide(extent, only(by_columns ? kColumn : kX), path.cores,
               shape_of({{kX, path.granule.rows}, {kColumn, path.granule.columns}}));
    if (fits_window(job, setting, chunk)) return {chunk};
  }
  return core_chunks(extent, path);
}

/// Small products are fetched and multiplied several at a time, or each would wait for its own
/// transfers.
void add_batches(std::vector<Shape>& blocks, const Contraction& job, const Setting& setting,
                 const Shape& chunk) {
  Shape block = along(~only(kGroup), chunk);
  // Groups may lie side by side, where a patch of several would cover another core's columns.
  if (chunk[kColumn] < job.extent[kColumn] || std::ranges::count(blocks, block) == 0) return;
  const Target& target = setting.target;
  const Count most_sums = target.machine.buffers[target.matrix->multiply.buffer].bytes / 4;
  for (Count most = 2; most / 2 < chunk[kGroup]; most *= 2) {
    block[kGroup] = balanced(chunk[kGroup], most);
    if (volume(block, kParallel) > most_sums || !fits_window(job, setting, block)) break;
    add_new(blocks, block);
  }
}

/// Adds a block's loop orders: keeping a, keeping b, or neither. Those that clearly overflow a
/// buffer are skipped, except the very first, which lets the error name the buffer if nothing fits.
void add_orders(std::vector<MatrixTiling>& tilings, const Contraction& job, const Setting& setting,
                const Shape& chunk, const Shape& block) {
  const MatrixPath& path = *setting.target.matrix;
  const auto& buffers = setting.target.machine.buffers;
  const auto fits = [&](const Access& access, const Hop& hop, const Shape& shape, int slots) {
    return setting.placed[access.tensor].home == Home::resident ||
           patch_bytes(access, {}, setting.tensors[access.tensor].format, shape) * slots <=
               buffers[hop.buffer].bytes;
  };
  if (!tilings.empty() && 4 * volume(block, kParallel) > buffers[path.multiply.buffer].bytes)
    return;
  const Shape whole_depth = along(kDepth, job.extent, block);
  const bool a_streams = fits(job.a, path.fetch_a, block, path.fetch_a.slots);
  const bool b_streams = fits(job.b, path.fetch_b, block, path.fetch_b.slots);
  if (tilings.empty() || (a_streams && b_streams))
    tilings.push_back({chunk, block, block, Keep::neither});
  if (b_streams && tile_count(chunk, block, only(kColumn) | kTaps) > 1 &&
      fits(job.a, path.fetch_a, whole_depth, 1))
    tilings.push_back({chunk, block, block, Keep::a});
  if (a_streams && path.keeps_weights && tile_count(chunk, block, kRows) > 1 &&
      fits(job.b, path.fetch_b, whole_depth, 1))
    tilings.push_back({chunk, block, block, Keep::b});
}

/// A tiling's variants: each depth of a multiply, with single or double-buffered accumulators.
std::vector<MatrixTiling> schedules(const Contraction& job, MatrixTiling tiling,
                                    const MatrixPath& path, Count element_bytes) {
  const Shape& block = tiling.block;
  const Count longest = block[kGroup] * std::max(round_up(volume(block, kRows), path.granule.rows),
                                                 round_up(block[kColumn], path.granule.columns));
  std::vector<Shape> steps;
  for (const Count bytes : path.feed_bytes)
    add_new(steps, depth_part(job, block, bytes / (longest * element_bytes), path.granule.depth));
  if (steps.empty()) steps.push_back(block);

  std::vector<MatrixTiling> found;
  for (const Shape& step : steps) {
    tiling.step = step;
    for (int slots = tile_count(tiling.chunk, block, kParallel) > 1 ? 2 : 1; slots > 0; --slots) {
      tiling.accumulator_slots = slots;
      found.push_back(tiling);
    }
  }
  return found;
}

}  // namespace

Tiled tile(const Contraction& job, const Setting& setting, double to_beat) {
  // An array multiplies rows by columns, so the left operand cannot depend on the column.
  if (!setting.target.matrix || has(job.a.axes(), kColumn)) return {};
  const MatrixPath& path = *setting.target.matrix;
  std::vector<MatrixTiling> tilings;
  for (const Shape& chunk : chunks_of(job, setting)) {
    std::vector<Shape> blocks = blocks_of(job, chunk, path);
    if (path.window_bytes) keep_largest(blocks, job, setting);
    add_batches(blocks, job, setting, chunk);
    for (const Shape& block : blocks) add_orders(tilings, job, setting, chunk, block);
  }
  const Count element_bytes = setting.tensors[job.a.tensor].format.bytes();
  return search<MatrixWriter>(
      job, setting, tilings,
      [&](const MatrixTiling& tiling) { return schedules(job, tiling, path, element_bytes); },
      to_beat);
}

}  // namespace ridgebench::emulation
