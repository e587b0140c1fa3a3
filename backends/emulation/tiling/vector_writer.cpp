#include "backends/emulation/tiling/vector_writer.hpp"

#include <algorithm>
#include <cmath>

namespace ridgebench::emulation {
namespace {

constexpr Count kRegisterBytes = 4;

/// Gives the streams that are not resident their places in the slots of one ring.
std::optional<Ring> stage(Builder& builder, std::vector<Stream>& streams, const Hop& hop,
                          int reader, const Shape& tile) {
  Count bytes = 0;
  for (const Stream& stream : streams) bytes += stream.slot_bytes(tile);
  if (bytes == 0) return std::nullopt;
  const Ring ring = builder.ring(hop, reader, bytes);
  Count offset = 0;
  for (Stream& stream : streams) {
    stream.stage_in(ring, offset);
    offset += stream.slot_bytes(tile);
  }
  return ring;
}

}  // namespace

VectorWriter::VectorWriter(const VectorProgram& program, const Setting& setting,
                           const VectorTiling& tiling)
    : program_(program),
      job_(program.job),
      setting_(setting),
      path_(setting.target.vector),
      tiling_(tiling) {
  const Cut cut{job_.extent, tiling.chunk, tiling.tile};
  inputs_.reserve(job_.inputs.size());
  outputs_.reserve(job_.outputs.size());
  for (const Access& access : job_.inputs)
    inputs_.emplace_back(setting, access, path_.padding, false, cut, kParallel);
  for (const Access& access : job_.outputs)
    outputs_.emplace_back(setting, access, path_.padding, true, cut, kParallel);
}

Count VectorWriter::passes(int index) const {
  const Value& value = job_.values[index];
  const Function& f = value.function;
  Count passes = 1 + path_.passes.activation[static_cast<std::size_t>(f.act)];
  if (f.code == Opcode::exp) passes += path_.passes.exp;
  if (f.code == Opcode::power) passes += path_.passes.power;
  // A bare activation needs no pass for the arithmetic before it.
  const bool bare = f.code == Opcode::affine && f.scalar == 1 && f.offset == 0;
  if (bare && passes > 1) --passes;
  if (program_.formats[index].element == Element::f16) passes += path_.passes.f16_result;
  // An operand that is broadcast, such as a norm's scale, is converted once for many results.
  for (const int operand : {value.a, value.b}) {
    if (operand >= 0 && program_.formats[operand].element == Element::f16 &&
        (f.reduce != Reduce::none ||
         volume(job_.extent, job_.values[operand].axes) == volume(job_.extent, value.axes)))
      passes += path_.passes.f16;
  }
  return passes;
}

Count VectorWriter::lanes(int index) const {
  const Value& value = job_.values[index];
  Count widest = path_.narrowest;
  for (const int operand : {index, value.a, value.b}) {
    if (operand >= 0) widest = std::max(widest, program_.formats[operand].bytes());
  }
  return std::max<Count>(1, path_.bytes_per_tick / widest);
}

bool VectorWriter::crosses_lanes(const Value& value) const {
  return value.function.reduce != Reduce::none && has(kDepth, program_.inner_axis);
}

Ticks VectorWriter::launch() const {
  const auto reductions =
      std::ranges::count_if(job_.values, [&](const Value& value) { return crosses_lanes(value); });
  return setting_.target.launch + path_.launch + reductions * path_.reduction_launch;
}

Ticks VectorWriter::floor() const {
  Work traffic;
  for (const auto* streams : {&inputs_, &outputs_}) {
    for (const Stream& stream : *streams) traffic.add(stream.total(), 1);
  }
  return shared_floor(setting_.target.memory, traffic);
}

double VectorWriter::least_ticks() const {
  double computing = 0;
  for (int i = 0; i < std::ssize(job_.values); ++i) {
    const Value& value = job_.values[i];
    if (value.input) continue;
    const AxisSet loops = program_.loops_of(value);
    computing += real(passes(i)) * real(volume(tiling_.chunk, loops)) / real(lanes(i)) +
                 real(path_.start) * tile_count(tiling_.chunk, tiling_.tile, loops | kParallel);
  }
  double fetching = 0;
  for (const Stream& stream : inputs_) fetching += stream.least_ticks();
  double storing = 0;
  for (const Stream& stream : outputs_) storing += stream.least_ticks();
  return real(launch()) + std::max({computing, fetching, storing, real(floor())});
}

void VectorWriter::reserve(Builder& builder) {
  const auto hop_for = [&](Hop hop) {
    if (tiling_.chunk == tiling_.tile) hop.slots = 1;
    return hop;
  };
  staged_in_ = stage(builder, inputs_, hop_for(path_.fetch), path_.compute.unit, tiling_.tile);
  staged_out_ = stage(builder, outputs_, hop_for(path_.compute), path_.store, tiling_.tile);
  for (const AxisSet axes : program_.register_axes) {
    registers_.push_back(
        builder.allocate(path_.scratch, volume(tiling_.tile, axes) * kRegisterBytes));
  }
}

CoreKernel VectorWriter::write(Builder& builder, bool first_only) const {
  const bool whole_depth = tile_count(job_.extent, tiling_.tile, kDepth) == 1;
  CoreKernel kernel =
      builder.on_cores(job_.extent, tiling_.chunk, first_only, [&](const Shape& chunk) {
        builder.each_tile(chunk, tiling_.tile, kParallel, [&](const Shape& rows) {
          for (const auto& sweep : whole_depth ? program_.fused : program_.separate) {
            builder.each_tile(rows, tiling_.tile, sweep.axes & kDepth,
                              [&](const Shape& tile) { write_sweep(builder, sweep, tile); });
          }
        });
      });
  kernel.launch = launch();
  kernel.shared_floor = floor();
  return kernel;
}

void VectorWriter::write_sweep(Builder& builder, const VectorProgram::VectorPass& sweep,
                               const Shape& tile) const {
  std::vector<bool> needed(inputs_.size());
  bool stores = false;
  for (const int index : sweep.values) {
    if (const auto input = job_.values[index].input) needed[*input] = true;
    stores = stores || job_.values[index].output.has_value();
  }
  static constexpr std::optional<Ring> kUnused;
  const auto& staged_in = std::ranges::count(needed, true) > 0 ? staged_in_ : kUnused;
  const auto& staged_out = stores ? staged_out_ : kUnused;

  builder.begin_fill(staged_in);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (needed[i]) inputs_[i].move(builder, path_.fetch.unit, tile);
  }
  builder.end_fill(staged_in);

  builder.begin_use(staged_in);
  builder.begin_fill(staged_out);
  for (const int index : sweep.values) write_value(builder, index, tile);
  builder.end_fill(staged_out);
  builder.end_use(staged_in);

  if (!stores) return;
  builder.begin_use(staged_out);
  for (const Stream& output : outputs_) output.move(builder, path_.store, tile);
  builder.end_use(staged_out);
}

View VectorWriter::view_of(int index, const Shape& tile) const {
  const Value& value = job_.values[index];
  if (value.input) return inputs_[*value.input].view(tile, value.shift);
  if (value.output) return outputs_[*value.output].view(tile);
  return dense_view(registers_[program_.registers[index]], program_.formats[index], tile,
                    value.axes);
}

void VectorWriter::write_value(Builder& builder, int index, const Shape& tile) const {
  const Value& value = job_.values[index];
  if (value.input) return;
  const Shape extent = along(program_.loops_of(value), tile);
  Shape padded = extent;
  if (padded[program_.inner_axis] > 1)
    padded[program_.inner_axis] = round_up(padded[program_.inner_axis], path_.padding.inner);
  const Count count = passes(index);
  const double ops = real(volume(extent) * count);
  const Work work{
      .vector_ops = ops,
      .buffer_bytes = ops * real((value.b < 0 ? 2 : 3) * path_.bytes_per_tick / lanes(index))};
  Ticks ticks = path_.start + ceil_div(count * volume(padded), lanes(index));
  if (crosses_lanes(value))
    ticks += std::llround(path_.across_lanes * real(volume(extent, kParallel)));
  builder.emit(path_.compute.unit, ticks, Cause::vector, work, [&] {
    return Operation{value.function, extent, view_of(index, tile), view_of(value.a, tile),
                     value.b < 0 ? std::nullopt : std::optional(view_of(value.b, tile))};
  });
}

}  // namespace ridgebench::emulation
