// The instructions of a fused attention kernel.
#include "backends/emulation/tiling/attention_writer.hpp"

#include <algorithm>
#include <cmath>

namespace ridgebench::emulation {
namespace {

/// The view, moved along its rows by the loop over the slices.
View sliced(View view) {
  view.dims.back().follow = view.dims.back().step;
  return view;
}

View constant(double value) { return {.region = {}, .format = {}, .dims = {{0}}, .fill = value}; }

}  // namespace

template <class Make>
void AttentionWriter::compute(Builder& builder, const Shape& extent, double passes,
                              const Make& make) const {
  const VectorPath& vector = path_.vector;
  const Count width = volume(extent, ~kRows);
  const Count stored = width > 1 ? round_up(width, vector.padding.inner) : 1;
  const Count rows = ceil_div(volume(extent, kRows), path_.vector_cores);
  const double ops = passes * real(volume(extent));
  builder.emit(vector.compute.unit,
               vector.start + whole_ticks(passes * real(rows * stored * kPreciseBytes) /
                                          real(vector.bytes_per_tick)),
               Cause::vector, {.vector_ops = ops, .buffer_bytes = 2 * kPreciseBytes * ops}, make);
}

template <class Make>
void AttentionWriter::transfer(Builder& builder, const Operand& operand, int unit, Count rows,
                               Count columns, const Make& make) const {
  const double bytes = moved_bytes(operand, rows, columns);
  const Route& route = operand.route;
  builder.emit(unit, route.ticks(bytes), route.cause, route.work(bytes), make);
}

/// Copies a task's rows from a full slot of one ring into the next.
template <class Source>
void AttentionWriter::relay(Builder& builder, const Relay& how, const Ring& from, const Ring& to,
                            Encoding format, int axis, Count width, const Source& source) const {
  const double bytes = real(tasks_.rows() * width * format.bytes());
  Work work;
  work.add(how.per_byte, bytes);
  builder.begin_use(from);
  builder.begin_fill(to);
  builder.emit(
      how.hop.unit, path_.matrix.start + whole_ticks(bytes / how.rate), Cause::feed, work, [&] {
        return Operation{
            {}, rows_by(axis, width), filling(to, row_major({}, format, axis, width)), source()};
      });
  builder.end_fill(to);
  builder.end_use(from);
}

void AttentionWriter::pass_to_vector(Builder& builder, const MatrixOp& product, Encoding format,
                                     int axis) const {
  for (std::size_t i = 0; i < path_.to_vector.size(); ++i) {
    const Ring& from = to_vector_[i];
    relay(builder, path_.to_vector[i], from, to_vector_[i + 1], format, axis, product.columns, [&] {
      return i == 0 ? sums_of(product, format, axis, from.full)
                    : reading(from, row_major({}, format, axis, product.columns));
    });
  }
  builder.begin_use(to_vector_.back());
}

/// Takes a block's weights through the relays from `first` up to `end`.
void AttentionWriter::pass_to_matrix(Builder& builder, std::size_t first, std::size_t end,
                                     Count keys) const {
  for (std::size_t i = first; i < std::min(end, path_.to_matrix.size()); ++i) {
    const Ring& from = to_matrix_[i];
    relay(builder, path_.to_matrix[i], from, to_matrix_[i + 1], weight_format_, kChannel, keys,
          [&] { return reading(from, row_major({}, weight_format_, kChannel, keys)); });
  }
}

/// One slice of a block's keys or values, times the task's queries or weights. The keys are
/// transposed as they are read.
template <class Left>
void AttentionWriter::multiply(Builder& builder, const KeyBlock& block, Count slice,
                               const Operand& right, Encoding left_format, const Left& left) const {
  const MatrixPath& matrix = path_.matrix;
  const bool scores = &right == &keys_;
  const int key_axis = scores ? kColumn : kChannel;
  const int slice_axis = scores ? kChannel : kColumn;
  Shape extent = rows_by(key_axis, block.count);
  extent[slice_axis] = slice;
  const MatrixOp product = padded(extent[kChannel], extent[kColumn]);
  const MatrixOp& granule = matrix.granule;

  const auto stored = [&] { return keys_in_memory(right, block, key_axis, slice_axis); };
  const auto staged = [&] {
    return plain_matrix(right.format, key_axis, block.count, slice_axis, slice);
  };
  if (right.ring) {
    builder.begin_fill(right.ring);
    transfer(builder, right, matrix.fetch_b.unit, block.count, slice, [&] {
      return Operation{{}, along(~kRows, extent), filling(*right.ring, staged()), stored()};
    });
    builder.end_fill(right.ring);
    builder.begin_use(right.ring);
  }
  const auto fetched = [&] { return right.ring ? reading(*right.ring, staged()) : stored(); };

  const auto fed_left = [&] {
    View view = row_major({}, left_format, kChannel, product.depth);
    if (matrix.fractals)
      view.fractals = {granule.rows, granule.depth, false, false, product.rows, product.depth};
    return view;
  };
  const auto fed_right = [&] {
    View view = plain_matrix(right.format, kChannel, product.depth, kColumn, product.columns);
    if (matrix.fractals)
      view.fractals = {granule.depth, granule.columns, true, false, product.depth, product.columns};
    return view;
  };
  const auto feed = [&](const std::optional<Feed>& how, const std::optional<Ring>& ring,
                        AxisSet axes, double bytes, const auto& source, const auto& layout) {
    if (!how || !ring) return;
    builder.begin_fill(ring);
    builder.emit(how->hop.unit, matrix.start + whole_ticks(bytes / how->rate), Cause::feed,
                 {.buffer_bytes = 2 * bytes}, [&] {
                   return Operation{{}, along(axes, extent), filling(*ring, layout()), source()};
                 });
    builder.end_fill(ring);
    builder.begin_use(ring);
  };
  const double left_bytes = real(product.rows * product.depth * left_format.bytes());
  const double right_bytes = real(product.depth * product.columns * right.format.bytes());
  feed(matrix.feed_b, fed_right_, ~kRows, right_bytes, fetched, fed_right);
  feed(matrix.feed_a, fed_left_, ~only(kColumn), left_bytes, left, fed_left);

  if (const Ticks ticks = matrix.conversion.ticks_for(product); ticks > 0)
    builder.emit(matrix.multiply.unit, ticks, Cause::vector, {}, only_time);
  const double sum_bytes = real(2 * product.rows * product.columns * kPreciseBytes);
  builder.emit(matrix.multiply.unit, matrix.ticks_for(product),
               setting_.target.matrix ? Cause::matrix : Cause::vector,
               {.macs = setting_.target.matrix ? product.macs() : 0,
                .vector_ops = setting_.target.matrix ? 0 : product.macs(),
                .buffer_bytes = left_bytes + right_bytes + sum_bytes},
               [&] {
                 return Operation{{.code = Opcode::matmul, .reduce = Reduce::sum},
                                  extent,
                                  sums_of(product, accumulator_for(left_format, right.format),
                                          kColumn, to_vector_[0].free),
                                  fed_left_ ? reading(*fed_left_, fed_left()) : left(),
                                  fed_right_ ? reading(*fed_right_, fed_right()) : fetched(),
                                  matrix.conversion.ticks > 0};
               });
  builder.end_use(fed_left_);
  builder.end_use(fed_right_);
  builder.end_use(right.ring);
}

CoreKernel AttentionWriter::write(Builder& builder) {
  find_routes();
  CoreKernel kernel = builder.on_cores(tasks_.extent, tasks_.chunk, false, [&](const Shape& own) {
    compute(builder, shape_of({}), 1,
            [&] { return Operation{{}, shape_of({}), {zero_, score_format_}, constant(0)}; });
    builder.loop({kGroup, 0, own[kGroup]}, [&] {
      for (const AttentionTasks::Band& band : tasks_.bands) {
        builder.loop(band.rounds, [&] {
          builder.loop({kY, 0, ceil_div(own[kY], tasks_.heads), tasks_.heads},
                       [&] { write_task(builder, band.keys); });
        });
      }
    });
  });
  Work traffic;
  for (const Operand* operand : {&queries_, &keys_, &values_, &out_})
    traffic.add(operand->route.total, 1);
  kernel.shared_floor = shared_floor(path_.memory, traffic);
  kernel.lockstep = {
      only(path_.vector.fetch.unit) | only(path_.vector.compute.unit) | only(path_.vector.store),
      path_.vector_cores};
  return kernel;
}

// The scores run `lookahead` blocks ahead of the sums, so that the matrix unit and the vector unit
// work at the same time. Only the first block may be short.
void AttentionWriter::write_task(Builder& builder, Count keys) const {
  const Count size = tiling_.keys;
  const Count blocks = ceil_div(keys, size);
  const Count lag = std::min<Count>(path_.lookahead, blocks);
  const auto block = [&](Count index) {
    const Count back = (blocks - index) * size;
    return index > 0 ? KeyBlock{back, size, keys} : KeyBlock{keys, keys - back + size, keys};
  };
  const auto step = [&](Count index) {
    write_scores(builder, block(index));
    write_softmax(builder, block(index));
    if (index >= lag) write_sums(builder, block(index - lag));
  };
  write_start(builder);
  const Count peeled = keys % size == 0 ? lag : std::min(lag + 1, blocks);
  for (Count index = 0; index < peeled; ++index) step(index);
  if (peeled < blocks) builder.loop({kZ, 0, blocks - peeled, size}, [&] { step(peeled); });
  builder.end_use(queries_.ring);
  for (Count index = blocks - lag; index < blocks; ++index) write_sums(builder, block(index));
  write_result(builder);
}

void AttentionWriter::write_start(Builder& builder) const {
  const int fetch = path_.matrix.fetch_a.unit;
  const Count dim = layer_.dim;
  if (const Ticks ticks = whole_ticks(path_.row_ticks * real(tasks_.rows())); ticks > 0)
    builder.emit(fetch, ticks, Cause::feed, {}, only_time);
  if (const auto& ring = queries_.ring) {
    builder.begin_fill(ring);
    transfer(builder, queries_, fetch, tasks_.rows(), dim, [&] {
      return Operation{{},
                       rows_by(kChannel, dim),
                       filling(*ring, row_major({}, queries_.format, kChannel, dim)),
                       rows_in_memory(queries_, kChannel, dim)};
    });
    builder.end_fill(ring);
    builder.begin_use(ring);
  }
  const auto set = [&](const Region& region, Encoding format, Count width, double value) {
    const Shape extent = rows_by(kColumn, width);
    compute(builder, extent, 1, [&] {
      return Operation{{}, extent, row_major(region, format, kColumn, width), constant(value)};
    });
  };
  set(largest_, score_format_, 1, 2 * kMasked);
  set(total_, sum_format_, 1, 0);
  set(sums_, sum_format_, dim, 0);
}

void AttentionWriter::write_scores(Builder& builder, const KeyBlock& block) const {
  if (path_.step_ticks > 0)
    builder.emit(path_.matrix.fetch_b.unit, path_.step_ticks, Cause::feed, {}, only_time);
  const auto queries = [&] {
    const auto& ring = queries_.ring;
    return ring ? reading(*ring, sliced(row_major({}, queries_.format, kChannel, layer_.dim)))
                : rows_in_memory(queries_, kChannel, layer_.dim);
  };
  builder.begin_fill(to_vector_[0]);
  builder.each_tile(shape_of({{kChannel, layer_.dim}}), shape_of({{kChannel, tiling_.slice}}),
                    only(kChannel), [&](const Shape& slice) {
                      multiply(builder, block, slice[kChannel], keys_, queries_.format, queries);
                    });
  builder.end_fill(to_vector_[0]);
}

// The online softmax. The weights are at most 1, and are normalised only after the last block:
// normalised ones would round to zero in int8.
void AttentionWriter::write_softmax(Builder& builder, const KeyBlock& block) const {
  const MatrixOp product = padded(1, block.count);
  const Encoding product_format = accumulator_for(queries_.format, keys_.format);
  const Shape cells = rows_by(kChannel, block.count);
  const Shape rows = rows_by(kChannel, 1);
  const double passes = path_.softmax_passes / AttentionPath::kSoftmaxInstructions;
  const auto scores = [&] { return row_major(scores_, score_format_, kChannel, block.count); };
  const auto weights = [&] {
    return filling(to_matrix_[0], row_major({}, weight_format_, kChannel, block.count));
  };
  const auto largest = [&] { return row_values(largest_, score_format_); };
  const auto candidate = [&] { return row_values(candidate_, score_format_); };
  const auto total = [&] { return row_values(total_, sum_format_); };
  const auto addend = [&] { return row_values(addend_, sum_format_); };
  const auto rescale = [&] { return filling(rescales_, row_values({}, share_format_)); };
  const auto run = [&](const Shape& extent, const Function& function, const auto&... views) {
    compute(builder, extent, &extent == &cells ? passes : 1,
            [&] { return Operation{function, extent, views()...}; });
  };

  pass_to_vector(builder, product, product_format, kChannel);
  run(
      cells, {Opcode::axpy, 1 / std::sqrt(real(layer_.dim))}, scores,
      [&] { return arrived(product, product_format, kChannel); }, [&] { return mask(block); });
  builder.end_use(to_vector_.back());
  run(cells, {.reduce = Reduce::max}, candidate, scores);
  run(rows, {Opcode::maximum}, candidate, candidate, largest);
  run(cells, {Opcode::axpy, -1}, scores, candidate, scores);
  builder.begin_fill(to_matrix_[0]);
  run(cells, {Opcode::exp}, weights, scores);
  run(cells, {.reduce = Reduce::sum}, addend, weights);
  builder.end_fill(to_matrix_[0]);
  pass_to_matrix(builder, 0, 1, block.count);

  run(rows, {Opcode::axpy, -1}, largest, candidate, largest);
  builder.begin_fill(rescales_);
  run(rows, {Opcode::exp}, rescale, largest);
  run(rows, {Opcode::multiply}, total, total, rescale);
  builder.end_fill(rescales_);
  run(rows, {Opcode::axpy}, total, total, addend);
  run(rows, {}, largest, candidate);
}

void AttentionWriter::write_sums(Builder& builder, const KeyBlock& block) const {
  const Encoding product_format = accumulator_for(weight_format_, values_.format);
  const auto weights = [&] {
    return reading(to_matrix_.back(), row_major({}, weight_format_, kChannel, block.count));
  };
  const auto sums = [&] { return sliced(row_major(sums_, sum_format_, kColumn, layer_.dim)); };
  pass_to_matrix(builder, 1, path_.to_matrix.size(), block.count);
  builder.begin_use(to_matrix_.back());
  builder.begin_use(rescales_);
  builder.each_tile(
      rows_by(kColumn, layer_.dim), rows_by(kColumn, tiling_.slice), only(kColumn),
      [&](const Shape& slice) {
        const MatrixOp product = padded(1, slice[kColumn]);
        builder.begin_fill(to_vector_[0]);
        multiply(builder, block, slice[kColumn], values_, weight_format_, weights);
        builder.end_fill(to_vector_[0]);
        compute(builder, slice, 1, [&] {
          return Operation{{Opcode::multiply},
                           slice,
                           sums(),
                           sums(),
                           reading(rescales_, row_values({}, share_format_))};
        });
        pass_to_vector(builder, product, product_format, kColumn);
        compute(builder, slice, 1, [&] {
          return Operation{
              {Opcode::axpy}, slice, sums(), sums(), arrived(product, product_format, kColumn)};
        });
        builder.end_use(to_vector_.back());
      });
  builder.end_use(rescales_);
  builder.end_use(to_matrix_.back());
}

void AttentionWriter::write_result(Builder& builder) const {
  const Count width = job_.out_width();
  const Shape cells = rows_by(kColumn, layer_.dim);
  const Shape rows = rows_by(kColumn, 1);
  const auto result = [&](Count column) {
    View view = out_.ring ? filling(*out_.ring, row_major({}, out_.format, kColumn, width))
                          : rows_in_memory(out_, kColumn, width);
    view.dims.back().origin = column;
    return view;
  };
  const auto sums = [&] { return row_major(sums_, sum_format_, kColumn, layer_.dim); };
  const auto total = [&] { return row_values(total_, sum_format_); };
  const auto share = [&] { return row_values(addend_, share_format_); };
  builder.begin_fill(out_.ring);
  if (job_.splits > 1) {
    compute(builder, cells, 1, [&] { return Operation{{}, cells, result(0), sums()}; });
    compute(builder, rows, 1, [&] {
      return Operation{{}, rows, result(layer_.dim), row_values(largest_, score_format_)};
    });
    compute(builder, rows, 1, [&] { return Operation{{}, rows, result(layer_.dim + 1), total()}; });
  } else {
    compute(builder, rows, real(1 + path_.vector.passes.power),
            [&] { return Operation{{Opcode::power, -1}, rows, share(), total()}; });
    compute(builder, cells, 1,
            [&] { return Operation{{Opcode::multiply}, cells, result(0), sums(), share()}; });
  }
  builder.end_fill(out_.ring);
  if (!out_.ring) return;
  builder.begin_use(out_.ring);
  transfer(builder, out_, path_.vector.store, tasks_.rows(), width, [&] {
    return Operation{{},
                     rows_by(kColumn, width),
                     rows_in_memory(out_, kColumn, width),
                     reading(*out_.ring, row_major({}, out_.format, kColumn, width))};
  });
  builder.end_use(out_.ring);
}

}  // namespace ridgebench::emulation
