#include "backends/emulation/tiling/matrix_writer.hpp"

#include <algorithm>
#include <cmath>

namespace ridgebench::emulation {
namespace {

constexpr AxisSet kOuter = only(kGroup) | kRows;
constexpr AxisSet kOfA = kOuter | kDepth;
constexpr AxisSet kOfB = only(kGroup) | kDepth | only(kColumn);
constexpr AxisSet kOfResult = kOuter | only(kColumn);
constexpr Count kSumBytes = 4;

Ticks ticks_for(double amount, double rate) { return whole_ticks(amount / rate); }

double operand_elements(const MatrixOp& product) {
  return real(product.count) * real(product.depth) * real(product.rows + product.columns);
}

Count result_elements(const MatrixOp& product) {
  return product.count * product.rows * product.columns;
}

void fetch(Builder& builder, const Stream& stream, const std::optional<Ring>& ring, int unit,
           const Shape& shape) {
  builder.begin_fill(ring);
  stream.move(builder, unit, shape);
  builder.end_fill(ring);
  builder.begin_use(ring);
}

}  // namespace

MatrixWriter::MatrixWriter(const Contraction& job, const Setting& setting,
                           const MatrixTiling& tiling)
    : job_(job),
      setting_(setting),
      path_(*setting.target.matrix),
      tiling_(tiling),
      whole_depth_(along(kDepth, job.extent, tiling.block)),
      a_(setting, job.a, path_.padding_a, false,
         {job.extent, tiling.chunk, tiling.keep == Keep::a ? whole_depth_ : tiling.block},
         tiling.keep == Keep::a ? kOuter : ~0U),
      b_(setting, job.b, path_.padding_b, false,
         {job.extent, tiling.chunk, tiling.keep == Keep::b ? whole_depth_ : tiling.block},
         tiling.keep == Keep::b ? ~kRows : ~0U),
      out_(setting, job.out, path_.padding_a, true, {job.extent, tiling.chunk, whole_depth_},
           kParallel) {
  if (job.extra)
    extra_.emplace(setting, *job.extra, Padding{}, false,
                   Cut{job.extent, tiling.chunk, whole_depth_}, kParallel);
}

MatrixOp MatrixWriter::padded(const Shape& shape) const {
  const Count granule = path_.granule.depth;
  return {round_up(volume(shape, kRows), path_.granule.rows),
          job_.gathers_taps ? round_up(volume(shape, kDepth), granule)
                            : volume(shape, kTaps) * round_up(shape[kChannel], granule),
          round_up(shape[kColumn], path_.granule.columns), shape[kGroup]};
}

Ticks MatrixWriter::multiply_ticks(const Shape& step) const {
  return path_.ticks_for(padded(step));
}

Ticks MatrixWriter::code_ticks() const {
  const auto& conversion = path_.conversion;
  if (conversion.code_fetch == 0) return 0;
  const Ticks beyond = std::max<Ticks>(0, multiply_ticks(tiling_.block) - conversion.code_kept);
  return std::llround(conversion.code_fetch * real(beyond));
}

View MatrixWriter::matrix_view(const Ring& ring, int anchor, Encoding format, const Shape& step,
                               AxisSet axes) const {
  if (!path_.fractals) return dense_view(ring, anchor, format, step, axes);
  const auto [rows, depth, columns, count] = padded(step);
  const MatrixOp& block = path_.granule;
  Shape whole = step;
  if (!job_.gathers_taps) whole[kChannel] = round_up(step[kChannel], block.depth);
  // The groups' matrices lie one below the other, each padded to whole fractals.
  const AxisSet across = axes == kOfA ? kDepth : only(kColumn);
  const Count height = axes == kOfB ? depth : rows;
  const Count width = axes == kOfA ? depth : columns;
  View view = dense_view(ring, anchor, format, whole, axes);
  for (ViewDim& dim : view.dims) {
    const int axis = dim.step[0].axis;
    if (has(across, axis)) continue;
    dim.stride = width * (axis == kGroup ? height : dim.stride / volume(whole, across));
  }
  view.fractals = Fractals{axes == kOfB ? block.depth : block.rows,
                           axes == kOfA ? block.depth : block.columns,
                           axes == kOfB,
                           axes == kOfResult,
                           count * height,
                           width};
  return view;
}

// Conversion, a bias and a ReLU are free as the accumulators drain; other functions take further
// passes.
Ticks MatrixWriter::drain_ticks(const Shape& tile) const {
  const MatrixOp product = padded(tile);
  const auto& activation = setting_.target.vector.passes.activation;
  const Count passes = job_.finish.act == Activation::relu
                           ? 0
                           : activation[static_cast<std::size_t>(job_.finish.act)];
  const Ticks ticks =
      path_.start + ticks_for(real(result_elements(product) * (1 + passes)), path_.drain_lanes);
  return path_.store ? ticks : std::max(ticks, out_.ticks(tile));
}

Ticks MatrixWriter::launch() const {
  const Count idle = path_.cores - static_cast<Count>(tile_count(job_.extent, tiling_.chunk));
  return setting_.target.launch - idle * path_.core_start;
}

Ticks MatrixWriter::floor() const {
  Work traffic = a_.total();
  traffic.add(b_.total(), 1);
  traffic.add(out_.total(), 1);
  return shared_floor(setting_.target.memory, traffic);
}

// A lower bound: no unit can start before the first operands arrive, or finish before its own work
// is done.
double MatrixWriter::least_ticks() const {
  const Shape& chunk = tiling_.chunk;
  const Shape& block = tiling_.block;
  const bool one_queue = path_.fetch_a.unit == path_.fetch_b.unit;
  const auto together = [&](double a, double b) { return one_queue ? a + b : std::max(a, b); };
  const double head = together(real(a_.ticks(tiling_.keep == Keep::a ? whole_depth_ : block)),
                               real(b_.ticks(tiling_.keep == Keep::b ? whole_depth_ : block))) +
                      real(path_.fetch_b.latency * (b_.resident() ? 0 : 1));

  Shape last = block;
  double whole_tiles = 1;
  for (int axis = 0; axis < kAxes; ++axis) {
    if (!has(kParallel, axis)) continue;
    last[axis] = (chunk[axis] - 1) % block[axis] + 1;
    whole_tiles *= real(chunk[axis] / block[axis]);
  }
  const double store = path_.store ? real(out_.ticks(last)) : 0;
  const double tail = real(path_.multiply.latency + drain_ticks(last)) + store;
  const double tiles = tile_count(chunk, block, kParallel);
  const double steps = tiles * tile_count(chunk, tiling_.step, kDepth);
  const double multiplying = padded(chunk).macs() / path_.macs_per_tick + steps * real(path_.start);
  const double draining = (whole_tiles - 1) * real(drain_ticks(block));
  const double busiest =
      std::max({head + multiplying + (tiling_.accumulator_slots == 1 ? draining : 0) + tail,
                head + draining + tail, together(a_.least_ticks(), b_.least_ticks()) + tail,
                head + out_.least_ticks(), real(floor())});
  return real(launch()) + busiest;
}

void MatrixWriter::reserve(Builder& builder) {
  const auto stage = [&](Stream& stream, const Hop& hop, int reader,
                         const Shape& shape) -> std::optional<Ring> {
    if (stream.resident()) return std::nullopt;
    const Ring ring = builder.ring(hop, reader, stream.slot_bytes(shape));
    stream.stage_in(ring, 0);
    return ring;
  };
  // An operand that is fetched just once needs no second slot.
  const auto hop_for = [&](Hop hop, Keep kept, AxisSet loops) {
    if (tiling_.keep == kept && tile_count(tiling_.chunk, tiling_.block, loops) == 1) hop.slots = 1;
    return hop;
  };
  const int matrix = path_.multiply.unit;
  staged_a_ = stage(a_, hop_for(path_.fetch_a, Keep::a, kOuter),
                    path_.feed_a ? path_.feed_a->hop.unit : matrix,
                    tiling_.keep == Keep::a ? whole_depth_ : tiling_.block);
  staged_b_ = stage(b_, hop_for(path_.fetch_b, Keep::b, kParallel & ~kRows),
                    path_.feed_b ? path_.feed_b->hop.unit : matrix,
                    tiling_.keep == Keep::b ? whole_depth_ : tiling_.block);
  const MatrixOp step = padded(tiling_.step);
  if (path_.feed_a)
    fed_a_ = builder.ring(path_.feed_a->hop, matrix,
                          step.count * step.rows * step.depth * a_.format().bytes());
  if (path_.feed_b)
    fed_b_ = builder.ring(path_.feed_b->hop, matrix,
                          step.count * step.depth * step.columns * b_.format().bytes());
  Hop sums = path_.multiply;
  sums.slots = tiling_.accumulator_slots;
  sums_ = builder.ring(sums, path_.drain.unit, result_elements(step) * kSumBytes);
  if (extra_) {
    staged_extra_ =
        stage(*extra_, {path_.fetch_a.unit, path_.drain.buffer, 2, path_.fetch_a.latency},
              path_.drain.unit, whole_depth_);
  }
  if (path_.store) {
    Hop drain = path_.drain;
    drain.slots = tiling_.accumulator_slots;
    staged_out_ = stage(out_, drain, *path_.store, whole_depth_);
  }
}

CoreKernel MatrixWriter::write(Builder& builder, bool first_only) const {
  const Shape& block = tiling_.block;
  const bool keep_b = tiling_.keep == Keep::b;
  const AxisSet outer = keep_b ? kParallel & ~kRows : kOuter;
  CoreKernel kernel =
      builder.on_cores(job_.extent, tiling_.chunk, first_only, [&](const Shape& chunk) {
        if (const Ticks ticks = code_ticks(); ticks > 0)
          builder.emit(path_.fetch_a.unit, ticks, Cause::feed, {}, only_time);
        builder.each_tile(chunk, block, outer, [&](const Shape& band) {
          if (tiling_.keep == Keep::a) fetch(builder, a_, staged_a_, path_.fetch_a.unit, band);
          if (keep_b) fetch(builder, b_, staged_b_, path_.fetch_b.unit, band);
          builder.each_tile(band, block, kParallel & ~outer,
                            [&](const Shape& tile) { write_tile(builder, tile); });
          if (tiling_.keep != Keep::neither) builder.end_use(keep_b ? staged_b_ : staged_a_);
        });
      });
  kernel.launch = launch();
  kernel.shared_floor = floor();
  return kernel;
}

void MatrixWriter::write_tile(Builder& builder, const Shape& tile) const {
  builder.begin_fill(sums_);
  builder.each_tile(tile, tiling_.block, kDepth, [&](const Shape& block) {
    if (tiling_.keep != Keep::a) fetch(builder, a_, staged_a_, path_.fetch_a.unit, block);
    if (tiling_.keep != Keep::b) fetch(builder, b_, staged_b_, path_.fetch_b.unit, block);
    builder.each_tile(block, tiling_.step, kDepth,
                      [&](const Shape& step) { write_step(builder, tile, block, step); });
    if (tiling_.keep != Keep::a) builder.end_use(staged_a_);
    if (tiling_.keep != Keep::b) builder.end_use(staged_b_);
  });
  builder.end_fill(sums_);
  write_drain(builder, tile);
}

void MatrixWriter::write_step(Builder& builder, const Shape& tile, const Shape& block,
                              const Shape& step) const {
  const MatrixOp product = padded(step);
  const auto staged_a = [&] { return a_.view(tiling_.keep == Keep::a ? tile : block); };
  const auto staged_b = [&] { return b_.view(tiling_.keep == Keep::b ? tile : block); };
  const double a_bytes = real(product.count * product.rows * product.depth * a_.format().bytes());
  const double b_bytes =
      real(product.count * product.depth * product.columns * b_.format().bytes());

  // Copying a window's view into a dense matrix is img2col.
  const auto feed = [&](const std::optional<Feed>& how, const std::optional<Ring>& ring,
                        const Stream& stream, AxisSet axes, double bytes, const auto& source) {
    if (!how) return;
    builder.begin_fill(ring);
    builder.emit(how->hop.unit, path_.start + ticks_for(bytes, how->rate), Cause::feed,
                 {.buffer_bytes = 2 * bytes}, [&] {
                   return Operation{{},
                                    along(axes, step),
                                    matrix_view(*ring, ring->free, stream.format(), step, axes),
                                    source()};
                 });
    builder.end_fill(ring);
    builder.begin_use(ring);
  };
  feed(path_.feed_a, fed_a_, a_, kOfA, a_bytes, staged_a);
  feed(path_.feed_b, fed_b_, b_, kOfB, b_bytes, staged_b);

  if (const Ticks ticks = path_.conversion.ticks_for(product); ticks > 0) {
    builder.emit(path_.multiply.unit, ticks, Cause::vector,
                 {.vector_ops = operand_elements(product)}, only_time);
  }
  const Work work{
      .macs = product.macs(),
      .buffer_bytes = a_bytes + b_bytes + real(2 * result_elements(product) * kSumBytes)};
  builder.emit(path_.multiply.unit, multiply_ticks(step), Cause::matrix, work, [&] {
    return Operation{
        {.code = Opcode::matmul, .reduce = Reduce::sum},
        step,
        matrix_view(*sums_, sums_->free, accumulator_for(a_.format(), b_.format()), step,
                    kOfResult),
        fed_a_ ? matrix_view(*fed_a_, fed_a_->full, a_.format(), step, kOfA) : staged_a(),
        fed_b_ ? matrix_view(*fed_b_, fed_b_->full, b_.format(), step, kOfB) : staged_b(),
        path_.conversion.ticks > 0};
  });
  builder.end_use(fed_a_);
  builder.end_use(fed_b_);
}

void MatrixWriter::write_drain(Builder& builder, const Shape& tile) const {
  if (extra_) fetch(builder, *extra_, staged_extra_, path_.fetch_a.unit, tile);
  builder.begin_use(sums_);
  // One stream of instructions converts and multiplies, so the array waits for this too.
  if (path_.conversion.ticks > 0)
    builder.emit(path_.multiply.unit, drain_ticks(tile), Cause::vector, {}, only_time);
  builder.begin_fill(staged_out_);
  const double elements = real(volume(tile, kOfResult));
  Work work{.vector_ops = elements,
            .buffer_bytes = elements * real(kSumBytes + out_.format().bytes())};
  if (!path_.store) work.add(out_.work(tile), 1);
  builder.emit(path_.drain.unit, drain_ticks(tile), Cause::vector, work, [&] {
    return Operation{job_.finish, along(kOfResult, tile), out_.view(tile),
                     matrix_view(*sums_, sums_->full, accumulator_for(a_.format(), b_.format()),
                                 tile, kOfResult),
                     extra_ ? std::optional(extra_->view(tile)) : std::nullopt};
  });
  builder.end_fill(staged_out_);
  builder.end_use(sums_);
  builder.end_use(staged_extra_);
  if (!path_.store) return;
  builder.begin_use(staged_out_);
  out_.move(builder, *path_.store, tile);
  builder.end_use(staged_out_);
}

}  // namespace ridgebench::emulation
