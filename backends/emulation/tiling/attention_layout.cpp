// Where a fused attention kernel keeps its data: its buffers, its traffic, and the views of both.
#include <algorithm>

#include "backends/emulation/tiling/attention_writer.hpp"

namespace ridgebench::emulation {

AttentionWriter::AttentionWriter(const AttentionJob& job, const Setting& setting,
                                 const AttentionTiling& tiling)
    : job_(job),
      layer_(job.layer),
      setting_(setting),
      path_(setting.target.attention),
      tiling_(tiling),
      tasks_(tiling.tasks),
      queries_{job.queries, setting.tensors[job.queries].format, path_.matrix.padding_a},
      keys_{job.keys, setting.tensors[job.keys].format, path_.matrix.padding_b},
      values_{job.values, setting.tensors[job.values].format, path_.matrix.padding_b},
      out_{job.out, setting.tensors[job.out].format, path_.vector.padding},
      weight_format_(setting.tensors[job.weights].format),
      score_format_(precise(-4 * kMasked)),
      sum_format_(precise(real(layer_.kv + tiling.keys))),
      share_format_(precise(2)) {}

Encoding AttentionWriter::precise(double range) const {
  return setting_.target.numerics.precise(range);
}

MatrixOp AttentionWriter::padded(Count depth, Count columns) const {
  const MatrixOp& granule = path_.matrix.granule;
  return {round_up(tasks_.rows(), granule.rows), round_up(depth, granule.depth),
          round_up(columns, granule.columns)};
}

double AttentionWriter::moved_bytes(const Operand& operand, Count rows, Count columns) const {
  return padded_elements(operand.padding, rows, columns) * real(operand.format.bytes()) *
         transfer_packing(setting_, operand.tensor);
}

void AttentionWriter::reserve(Builder& builder) {
  const MatrixPath& matrix = path_.matrix;
  const VectorPath& vector = path_.vector;
  const Count rows = tasks_.rows();
  const Count keys = tiling_.keys;
  const Count slice = tiling_.slice;
  const int left_reader = matrix.feed_a ? matrix.feed_a->hop.unit : matrix.multiply.unit;
  const int right_reader = matrix.feed_b ? matrix.feed_b->hop.unit : matrix.multiply.unit;
  const auto stage = [&](Operand& operand, const Hop& hop, int reader, Count outer, Count inner) {
    if (setting_.placed[operand.tensor].home == Home::resident) return;
    const auto elements = static_cast<Count>(padded_elements(operand.padding, outer, inner));
    operand.ring = builder.ring(hop, reader, elements * operand.format.bytes());
  };
  stage(queries_, matrix.fetch_a, left_reader, rows, layer_.dim);
  stage(keys_, matrix.fetch_b, right_reader, keys, slice);
  values_.ring = keys_.ring;
  Hop result = vector.compute;
  result.slots = 1;  // It leaves while the next task runs.
  stage(out_, result, vector.store, rows, job_.out_width());

  // Both products use the same rings.
  const MatrixOp first = padded(slice, keys);
  const MatrixOp second = padded(keys, slice);
  if (matrix.feed_a) {
    fed_left_ =
        builder.ring(matrix.feed_a->hop, matrix.multiply.unit,
                     first.rows * std::max(first.depth, second.depth) * queries_.format.bytes());
  }
  if (matrix.feed_b) {
    fed_right_ = builder.ring(matrix.feed_b->hop, matrix.multiply.unit,
                              std::max(first.depth * first.columns, second.depth * second.columns) *
                                  keys_.format.bytes());
  }
  const auto chain = [&](Hop hop, const std::vector<Relay>& relays, int reader, Count bytes) {
    Chain rings;
    for (const Relay& next : relays)
      rings.push_back(builder.ring(std::exchange(hop, next.hop), next.hop.unit, bytes));
    rings.push_back(builder.ring(hop, reader, bytes));
    return rings;
  };
  const int unit = vector.compute.unit;
  to_vector_ = chain(matrix.multiply, path_.to_vector, unit,
                     first.rows * std::max(first.columns, second.columns) * kPreciseBytes);
  to_matrix_ =
      chain(vector.compute, path_.to_matrix, left_reader, rows * keys * weight_format_.bytes());

  const auto scratch = [&](Count elements) {
    return builder.allocate(vector.scratch, elements * kPreciseBytes);
  };
  rescales_ = builder.ring({unit, vector.scratch, path_.lookahead + 1}, unit, rows * kPreciseBytes);
  zero_ = scratch(1);
  scores_ = scratch(rows * keys);
  for (Region* region : {&largest_, &candidate_, &total_, &addend_}) *region = scratch(rows);
  sums_ = scratch(rows * layer_.dim);
}

// The cores that share a group walk its keys together. So those that are read again are in the
// cache, if it holds the keys and values of the groups in hand.
void AttentionWriter::find_routes() {
  const Shape& extent = tasks_.extent;
  const auto block_bytes = [&](const Operand& operand, Count keys) {
    const Count rest = layer_.dim % tiling_.slice;
    return real(layer_.dim / tiling_.slice) * moved_bytes(operand, keys, tiling_.slice) +
           moved_bytes(operand, keys, rest);
  };
  double rounds = 0;
  double key_bytes = 0;
  Count longest = 0;
  for (const auto& [span, keys] : tasks_.bands) {
    rounds += real(span.count);
    key_bytes += real(span.count) * (real(keys / tiling_.keys) * block_bytes(keys_, tiling_.keys) +
                                     block_bytes(keys_, keys % tiling_.keys));
    longest = std::max(longest, keys);
  }
  const double cores = tile_count(extent, tasks_.chunk);
  const double in_hand = tile_count(extent, tasks_.chunk, only(kGroup) | only(kImage));
  const double in_round = real(extent[kGroup]) * real(job_.splits) * real(tasks_.lanes) *
                          real(ceil_div(extent[kY], tasks_.heads));
  const auto unique = [&](const Operand& operand, double share) {
    const JobTensor& tensor = setting_.tensors[operand.tensor];
    return share * real(tensor.bytes()) * transfer_packing(setting_, operand.tensor);
  };
  for (Operand* operand : {&queries_, &out_}) {
    const Count width = operand == &out_ ? job_.out_width() : layer_.dim;
    const double moved = in_round * rounds * moved_bytes(*operand, tasks_.rows(), width);
    operand->route = route_of(setting_, path_.memory, operand->tensor, operand == &out_,
                              {.cores = cores, .moved = moved, .unique = unique(*operand, 1)});
  }
  // A cache holds a token's heads side by side. Without groups, the library reads them together.
  MemorySystem memory = path_.memory;
  if (layer_.kv_heads > 1 && layer_.heads > layer_.kv_heads)
    memory.miss_rate *= path_.strided_share;
  for (Operand* operand : {&keys_, &values_}) {
    const double read = unique(*operand, real(layer_.keys_read()) / real(layer_.kv));
    const double moved = in_round * key_bytes;
    operand->route = route_of(setting_, memory, operand->tensor, false,
                              {.cores = cores,
                               .moved = moved,
                               .unique = read,
                               .passes = std::max(1.0, moved * in_hand / cores / read),
                               .live = 2 * in_hand * block_bytes(*operand, longest)});
  }
}

View AttentionWriter::plain_matrix(Encoding format, int row_axis, Count rows, int column_axis,
                                   Count columns) {
  return {.region = {},
          .format = format,
          .dims = {{.limit = rows, .stride = columns, .step = {{{row_axis, 1}}}},
                   {.limit = columns, .stride = 1, .step = {{{column_axis, 1}}}}}};
}

Shape AttentionWriter::rows_by(int axis, Count width) const {
  return shape_of({{kY, tasks_.heads}, {kX, tasks_.positions}, {axis, width}});
}

View AttentionWriter::row_values(const Region& region, Encoding format) const {
  View view = plain_matrix(format, kY, tasks_.heads, kX, tasks_.positions);
  view.region = region;
  return view;
}

View AttentionWriter::row_major(const Region& region, Encoding format, int axis,
                                Count width) const {
  View view = row_values(region, format);
  for (ViewDim& dim : view.dims) dim.stride *= width;
  view.dims.push_back({.limit = width, .stride = 1, .step = {{{axis, 1}}}});
  return view;
}

View AttentionWriter::rows_in_memory(const Operand& operand, int axis, Count width) const {
  std::vector dims{by(kGroup, tasks_.extent[kGroup]), by(kY, tasks_.extent[kY]), by(kX, layer_.q)};
  if (&operand == &out_) dims.push_back(by(kImage, job_.splits));
  dims.push_back(by(axis, width));
  View view{setting_.placed[operand.tensor].region, operand.format};
  for (const Dim& dim : dense(operand.tensor, std::move(dims)).dims)
    view.dims.push_back({dim.limit, dim.stride, 0, dim.terms, dim.terms});
  return view;
}

// Keys are counted from the first that any query sees. Under a causal mask, a task's last key is
// that of its last position.
View AttentionWriter::keys_in_memory(const Operand& operand, const KeyBlock& block, int key_axis,
                                     int slice_axis) const {
  const Count read = layer_.keys_read();
  const Count end = layer_.causal ? read - layer_.q + tasks_.positions : read;
  const Terms slices{{{slice_axis, 1}}};
  return {setting_.placed[operand.tensor].region,
          operand.format,
          (layer_.kv - read) * layer_.dim,
          {{tasks_.extent[kGroup], layer_.kv * layer_.dim, 0, {{{kGroup, 1}}}},
           {read,
            layer_.dim,
            end - block.back,
            {{{kZ, 1}, {kX, layer_.causal ? 1 : 0}, {kImage, -block.in_split}}},
            {{{key_axis, 1}}}},
           {layer_.dim, 1, 0, slices, slices}}};
}

// One stored zero, and `kMasked` where a coordinate is out of its limits: that of the key itself,
// or its distance from the earliest key that the query may see.
View AttentionWriter::mask(const KeyBlock& block) const {
  ViewDim key = keys_in_memory(keys_, block, kChannel, kColumn).dims[1];
  key.stride = 0;
  const Count read = layer_.keys_read();
  const Count behind = (layer_.window > 0 ? std::min(layer_.window, layer_.kv) : layer_.kv) - 1;
  ViewDim distance = key;
  distance.limit = behind + (layer_.causal ? 1 : layer_.kv + layer_.q);
  distance.origin += behind - (read - layer_.q);
  distance.follow[1].factor -= 1;
  distance.step[1] = {kX, -1};
  return {zero_, score_format_, 0, {key, distance}, kMasked};
}

View AttentionWriter::sums_of(const MatrixOp& product, Encoding format, int axis,
                              int anchor) const {
  View view = in_ring(to_vector_[0], anchor, row_major({}, format, axis, product.columns));
  if (path_.matrix.fractals) {
    const MatrixOp& granule = path_.matrix.granule;
    view.fractals = {granule.rows, granule.columns, false, true, product.rows, product.columns};
  }
  return view;
}

View AttentionWriter::arrived(const MatrixOp& product, Encoding format, int axis) const {
  if (path_.to_vector.empty()) return sums_of(product, format, axis, to_vector_[0].full);
  return reading(to_vector_.back(), row_major({}, format, axis, product.columns));
}

}  // namespace ridgebench::emulation
