#include "backends/emulation/tiling/stream.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace ridgebench::emulation {
namespace {

/// Sizes are clamped to this, far beyond any buffer, so that they cannot overflow.
constexpr double kMostBytes = 0x1p56;

/// The cells along `dim` that a tile of `shape` touches.
Count span(const Dim& dim, const Shape& shape) {
  Count cells = 1 + dim.halo;
  for (const auto& [axis, factor] : dim.terms) cells += std::abs(factor) * (shape[axis] - 1);
  return cells;
}

/// How far below its first cell a tile reaches, along axes that run backwards.
Count lead(const Dim& dim, const Shape& shape) {
  Count cells = 0;
  for (const auto& [axis, factor] : dim.terms)
    cells -= std::min<Count>(factor, 0) * (shape[axis] - 1);
  return cells;
}

template <class Size>
Count padded_bytes(const Access& access, Padding padding, Encoding format, Size size) {
  double rows = 1;
  for (std::size_t i = 0; i + 1 < access.dims.size(); ++i) rows *= real(size(access.dims[i]));
  const bool one_row = std::all_of(access.dims.begin(), access.dims.end() - 1,
                                   [](const Dim& dim) { return dim.limit == 1; });
  if (one_row && padding.either_way) padding.outer = 1;
  const auto outer = static_cast<Count>(std::min(rows, kMostBytes));
  const double elements = padded_elements(padding, outer, size(access.dims.back()));
  return static_cast<Count>(std::min(elements * real(format.bytes()), kMostBytes));
}

/// How far a tile's rows crowd into few of the cache's slices: 0 if they spread over all, and
/// nearly 1 if each starts in the same one.
double crowding(const Access& access, Encoding format, const Shape& tile) {
  if (access.dims.size() < 2) return 0;
  const Dim& rows = access.dims.end()[-2];
  if (span(rows, tile) == 1) return 0;
  const Count alignment = std::gcd(rows.stride % kSlicePeriod * format.bytes(), kSlicePeriod);
  const double skipped =
      real(alignment) - real(span(access.dims.back(), tile)) * real(format.bytes());
  return std::pow(std::max(skipped, 0.0) / kSlicePeriod, 2);
}

/// The compulsory traffic of one execution: all the bytes that the access can address.
double unique_bytes(const Access& access, const JobTensor& tensor) {
  double elements = 1;
  for (const Dim& dim : access.dims) {
    if (dim.terms[0].axis != kStep) elements *= real(dim.limit);
  }
  return std::min(elements, real(tensor.elements)) * real(tensor.format.bytes());
}

}  // namespace

Count patch_bytes(const Access& access, Padding padding, Encoding format, const Shape& shape) {
  return padded_bytes(access, padding, format, [&](const Dim& dim) { return span(dim, shape); });
}

double padded_elements(Padding padding, Count outer, Count inner) {
  const auto padded = [&](Count slow, Count fast) {
    return real(round_up(slow, padding.outer)) * real(round_up(fast, padding.inner));
  };
  return padding.either_way ? std::min(padded(outer, inner), padded(inner, outer))
                            : padded(outer, inner);
}

double transfer_packing(const Setting& setting, int tensor) {
  return setting.placed[tensor].home == Home::cache ? 1 : setting.tensors[tensor].packing;
}

Ticks Route::ticks(double bytes) const {
  return start + whole_ticks(std::min(bytes * ticks_per_byte, kMostBytes));
}

Work Route::work(double bytes) const {
  Work work;
  work.add(per_byte, bytes);
  return work;
}

Route route_of(const Setting& setting, const MemorySystem& memory, int tensor, bool outgoing,
               const Traffic& traffic) {
  const Placed& placed = setting.placed[tensor];
  if (placed.home == Home::resident) return {};
  const Role role = setting.tensors[tensor].role;
  const auto [cores, moved, unique, passes, live, crowded] = traffic;
  Route route{outgoing                ? Cause::outputs
              : role == Role::weights ? Cause::weights
                                      : Cause::inputs,
              memory.start};
  route.per_byte.buffer_bytes = 1 / transfer_packing(setting, tensor);
  if (placed.home == Home::host) {
    route.per_byte.host_bytes = 1;
    route.total.host_bytes = std::max(moved, unique);
    route.ticks_per_byte = cores / memory.host_rate;
  } else {
    route.total.dram_bytes = std::max(moved, unique);
    if (memory.cache_bytes > 0) {
      // Concurrent cores share a fetch, and halos hit in the cache. A later pass hits for as much
      // of what is live as the cache holds.
      const double missing = 1 - std::min(1.0, memory.cache_bytes / std::max(live, 1.0));
      const double first = setting.revisit && role == Role::weights
                               ? std::min(missing, 1 - placed.hits)
                               : 1 - placed.hits;
      route.total.dram_bytes =
          placed.home == Home::cache ? 0 : unique * (first + (passes - 1) * missing);
      route.total.cache_bytes = unique;
      route.per_byte.cache_bytes = 1;
    } else if (placed.home == Home::cache) {
      route.total.cache_bytes = std::exchange(route.total.dram_bytes, 0);
      route.per_byte.cache_bytes = 1;
    }
    route.per_byte.dram_bytes = std::min(1.0, route.total.dram_bytes / std::max(moved, 1.0));
    route.total.cache_bytes = std::max(route.total.cache_bytes, route.per_byte.cache_bytes * moved);
    // A queue makes one transfer at a time, so the times of its hits and its misses add.
    const double hit = std::max(1 / (outgoing ? memory.port_out : memory.port_in),
                                cores * route.per_byte.cache_bytes / memory.cache_rate) *
                       (1 + memory.aliasing * crowded);
    const double miss = std::max(1 / memory.miss_rate, cores / memory.dram_rate);
    route.ticks_per_byte = hit;
    if (outgoing && memory.cache_bytes > 0) {
      route.total.dram_bytes *= memory.write_cost;  // No core waits for a write-back.
    } else {
      route.ticks_per_byte += route.per_byte.dram_bytes * std::max(0.0, miss - hit);
    }
  }
  if (const double packing = transfer_packing(setting, tensor); packing < 1 && !outgoing) {
    route.ticks_per_byte = std::max(route.ticks_per_byte, 1 / (packing * memory.widening_rate));
    route.per_byte.vector_ops =
        kWideningPasses / (packing * real(setting.tensors[tensor].format.bytes()));
  }
  return route;
}

Stream::Stream(const Setting& setting, const Access& access, Padding padding, bool outgoing,
               const Cut& cut, AxisSet loops)
    : setting_(setting),
      access_(access),
      tensor_(setting.tensors[access.tensor]),
      placed_(setting.placed[access.tensor]),
      padding_(padding),
      outgoing_(outgoing),
      packing_(transfer_packing(setting, access.tensor)) {
  if (resident()) return;
  const AxisSet own = access.axes();
  const double cores = tile_count(cut.extent, cut.chunk);
  const double passes = tile_count(cut.chunk, cut.tile, loops & ~own);
  double moved = moved_bytes(cut.tile) * passes * tile_count(cut.extent, cut.chunk, ~own);
  for (int axis = 0; axis < kAxes; ++axis) {
    if (has(own, axis)) moved *= real(cut.extent[axis]) / real(cut.tile[axis]);
  }

  const double unique = unique_bytes(access, tensor_) * packing_;
  route_ = route_of(setting, setting.target.memory, access.tensor, outgoing,
                    {cores, moved, unique, passes, unique, crowding(access, format(), cut.tile)});
  // Only whole tiles are counted, since an edge's patch may be any size.
  double whole_tiles = passes;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (has(own, axis)) whole_tiles *= real(cut.chunk[axis] / cut.tile[axis]);
  }
  least_ticks_ = whole_tiles * real(ticks(cut.tile));
}

Count Stream::slot_bytes(const Shape& shape) const {
  return resident() ? 0 : patch_bytes(access_, padding_, format(), shape);
}

double Stream::moved_bytes(const Shape& shape) const {
  const auto size = [&](const Dim& dim) { return std::min(span(dim, shape), dim.limit); };
  return real(padded_bytes(access_, padding_, format(), size)) * packing_;
}

Ticks Stream::ticks(const Shape& shape) const {
  return resident() ? 0 : route_.ticks(moved_bytes(shape));
}

Work Stream::work(const Shape& shape) const { return route_.work(moved_bytes(shape)); }

void Stream::stage_in(const Ring& ring, Count offset) {
  if (resident()) return;
  ring_ = ring;
  offset_ = offset;
}

View Stream::in_memory() const {
  View view{placed_.region, format(), access_.offset, {}, access_.fill};
  for (const Dim& dim : access_.dims)
    view.dims.push_back({dim.limit, dim.stride, dim.origin, dim.terms, dim.terms, dim.indexed});
  if (access_.rows) view.rows = {setting_.placed[*access_.rows].region, access_.dims.back().limit};
  return view;
}

View Stream::in_slot(const Shape& shape, int anchor) const {
  View view{
      .region = {ring_->first_slot.buffer, ring_->first_slot.base + offset_, slot_bytes(shape)},
      .format = format(),
      .dims = std::vector<ViewDim>(access_.dims.size()),
      .anchor = anchor,
      .slot_bytes = ring_->first_slot.bytes,
      .latency = ring_->latency};
  Count stride = 1;
  for (std::size_t i = view.dims.size(); i-- > 0;) {
    const Dim& dim = access_.dims[i];
    view.dims[i] = {span(dim, shape), stride, lead(dim, shape), dim.terms, dim.terms};
    stride *= span(dim, shape);
  }
  return view;
}

void Stream::move(Builder& builder, int unit, const Shape& shape) const {
  if (resident()) return;
  builder.emit(unit, ticks(shape), route_.cause, work(shape), [&] {
    // The instruction's axes are the patch's own dims.
    View far = in_memory();
    View near = in_slot(shape, outgoing_ ? ring_->full : ring_->free);
    Shape extent = shape_of({});
    for (std::size_t i = 0; i < far.dims.size(); ++i) {
      const int axis = static_cast<int>(kAxes - far.dims.size() + i);
      extent[axis] = near.dims[i].limit;
      far.dims[i].origin -= std::exchange(near.dims[i].origin, 0);
      far.dims[i].step = near.dims[i].step = {{{axis, 1}}};
    }
    return outgoing_ ? Operation{{}, extent, far, near} : Operation{{}, extent, near, far};
  });
}

View Stream::view(const Shape& shape, const std::array<Count, 3>& shift) const {
  View view = ring_ ? in_slot(shape, outgoing_ ? ring_->free : ring_->full) : in_memory();
  for (std::size_t i = 1; i <= std::min(shift.size(), view.dims.size()); ++i) {
    view.dims[view.dims.size() - i].origin += shift[shift.size() - i];
  }
  return view;
}

Ticks shared_floor(const MemorySystem& memory, const Work& traffic) {
  const double ticks =
      std::max({traffic.cache_bytes / memory.cache_rate, traffic.dram_bytes / memory.dram_rate,
                traffic.host_bytes / (2 * memory.host_rate)});
  return static_cast<Ticks>(std::min(std::ceil(ticks), kMostBytes));
}

View dense_view(const Region& region, Encoding format, const Shape& shape, AxisSet axes) {
  View view{region, format};
  Count stride = 1;
  for (int axis = kAxes - 1; axis >= 0; --axis) {
    if (!has(axes, axis) || shape[axis] == 1) continue;
    view.dims.push_back({.limit = shape[axis], .stride = stride, .step = {{{axis, 1}}}});
    stride *= shape[axis];
  }
  return view;
}

View in_ring(const Ring& ring, int anchor, View view) {
  view.region = ring.first_slot;
  view.anchor = anchor;
  view.slot_bytes = ring.first_slot.bytes;
  view.latency = ring.latency;
  return view;
}

View dense_view(const Ring& ring, int anchor, Encoding format, const Shape& shape, AxisSet axes) {
  View view = dense_view(ring.first_slot, format, shape, axes);
  for (ViewDim& dim : view.dims) dim.follow = dim.step;
  return in_ring(ring, anchor, std::move(view));
}

}  // namespace ridgebench::emulation
