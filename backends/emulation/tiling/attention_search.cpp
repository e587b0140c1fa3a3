// The blocks of a fused attention kernel: the library's own, or the best smaller ones that fit.
#include <bit>

#include "backends/emulation/engine/fold.hpp"
#include "backends/emulation/tiling/attention_writer.hpp"

namespace ridgebench::emulation {
namespace {

/// `most`, and then the powers of two below it and the sizes midway between them, down to `least`.
std::vector<Count> shrinking(Count most, Count least) {
  std::vector sizes{most};
  while (sizes.back() > least) {
    const auto power =
        static_cast<Count>(std::bit_floor(static_cast<std::size_t>(sizes.back() - 1)));
    const Count midway = power + power / 2;
    sizes.push_back(midway < sizes.back() && midway % least == 0 ? midway : power);
  }
  return sizes;
}

/// Falls as a block's instructions get longer, and its operands are used more often.
double overhead_of(Count rows, Count keys, Count slice) {
  return 2 / real(rows) + 2 / real(keys) + 1 / real(slice);
}

}  // namespace

Tiled tile(const AttentionJob& job, const Setting& setting, double to_beat) {
  const AttentionPath& path = setting.target.attention;
  const Count dim = job.layer.dim;
  const Count least = std::min(path.matrix.granule.depth, path.matrix.granule.columns);
  std::optional<AttentionTiling> best;
  std::optional<int> too_small;
  double overhead = kUnlimited;
  for (const Count rows : shrinking(path.block_rows, 1)) {
    if (overhead_of(rows, path.block_keys, dim) >= overhead) break;
    AttentionTiling tiling{deal_tasks(job, path.matrix, rows)};
    for (const Count keys : shrinking(path.block_keys, least)) {
      for (const Count slice : shrinking(dim, least)) {
        if (overhead_of(rows, keys, slice) >= overhead) break;
        tiling.keys = std::min(keys, job.layer.keys_read());
        tiling.slice = slice;
        Builder builder(setting, false);
        AttentionWriter(job, setting, tiling).reserve(builder);
        too_small = builder.overflow();
        if (too_small) continue;
        best = tiling;
        overhead = overhead_of(rows, keys, slice);
      }
    }
  }
  if (!best) return {.too_small = too_small};

  Builder builder(setting, setting.with_operations);
  AttentionWriter writer(job, setting, *best);
  writer.reserve(builder);
  CoreKernel kernel = writer.write(builder);
  const double ticks = fold(setting.target.machine, kernel);
  return ticks < to_beat ? Tiled{std::move(kernel), ticks} : Tiled{};
}

}  // namespace ridgebench::emulation
