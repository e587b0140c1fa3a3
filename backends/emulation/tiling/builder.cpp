#include "backends/emulation/tiling/builder.hpp"

#include <algorithm>

namespace ridgebench::emulation {

Builder::Builder(const Setting& setting, bool with_operations)
    : machine_(setting.target.machine),
      with_operations_(with_operations),
      used_(machine_.buffers.size()) {
  kernel_.launch = setting.target.launch;
  for (const Placed& tensor : setting.placed) {
    const Region& region = tensor.region;
    if (tensor.home == Home::resident)
      used_[region.buffer] = std::max(used_[region.buffer], region.base + region.bytes);
  }
}

Region Builder::allocate(int buffer, Count bytes) {
  const Region region{buffer, used_[buffer], bytes};
  if (bytes > machine_.buffers[buffer].bytes - used_[buffer]) {
    overflow_ = buffer;
  } else {
    used_[buffer] += bytes;
  }
  return region;
}

Ring Builder::ring(const Hop& hop, int reader, Count slot_bytes) {
  Region first_slot = allocate(hop.buffer, slot_bytes * hop.slots);
  first_slot.bytes = slot_bytes;
  auto& flags = kernel_.flags;
  flags.push_back({hop.unit, reader, hop.slots, false, hop.latency});
  flags.push_back({reader, hop.unit, hop.slots, true});
  int ids = 0;
  for (const Flag& flag : flags) ids += flag.from == hop.unit && flag.to == reader ? flag.ids : 0;
  if (hop.unit != reader && ids > machine_.flag_ids) {  // A queue is in order without flags.
    throw ProgramError(concat(machine_.units[hop.unit], " has only ", machine_.flag_ids,
                              " flags to ", machine_.units[reader]));
  }
  const int count = static_cast<int>(flags.size());
  return {first_slot, count - 2, count - 1, hop.latency};
}

Shape divide(const Shape& extent, AxisSet axes, Count parts, const Shape& granule) {
  Shape chunk = extent;
  Shape splits = shape_of({});
  for (Count factor = 2; parts > 1; parts /= factor) {
    while (parts % factor != 0) ++factor;
    int best = -1;
    Count best_size = 0;
    double least = 1;
    for (int axis = 0; axis < kAxes; ++axis) {
      if (!has(axes, axis)) continue;
      const Count size = round_up(ceil_div(extent[axis], splits[axis] * factor), granule[axis]);
      const double share = real(size) / real(round_up(chunk[axis], granule[axis]));
      // On a tie, split the longest axis, which keeps chunks compact and their halos small.
      if (share < least ||
          (share == least && best >= 0 && size / granule[axis] > best_size / granule[best])) {
        best = axis;
        best_size = size;
        least = share;
      }
    }
    if (best < 0) continue;
    splits[best] *= factor;
    chunk[best] = best_size;
  }
  return chunk;
}

}  // namespace ridgebench::emulation
