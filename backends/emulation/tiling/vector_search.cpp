// Registers, sweeps and the tilings that are tried for a vector job.
#include <map>

#include "backends/emulation/tiling/search.hpp"
#include "backends/emulation/tiling/vector_writer.hpp"

namespace ridgebench::emulation {
namespace {

bool reduces(const Value& value) { return value.function.reduce != Reduce::none; }

/// A register is free again after its value's last use. A reduction keeps its own, since it
/// outlives sweeps that compute earlier values again.
void allocate_registers(VectorProgram& program) {
  const auto& values = program.job.values;
  std::vector<int> last_use(values.size());
  for (int i = 0; i < std::ssize(values); ++i) {
    for (const int operand : {values[i].a, values[i].b}) {
      if (operand >= 0) last_use[operand] = i;
    }
  }
  std::multimap<AxisSet, int> spare;
  program.registers.assign(values.size(), -1);
  for (int i = 0; i < std::ssize(values); ++i) {
    const Value& value = values[i];
    for (const int operand : {value.a, value.b == value.a ? -1 : value.b}) {
      if (operand >= 0 && last_use[operand] == i && program.registers[operand] >= 0 &&
          !reduces(values[operand])) {
        spare.emplace(values[operand].axes, program.registers[operand]);
      }
    }
    if (value.input || value.output) continue;
    if (const auto found = spare.find(value.axes); found != spare.end() && !reduces(value)) {
      program.registers[i] = spare.extract(found).mapped();
    } else {
      program.registers[i] = static_cast<int>(program.register_axes.size());
      program.register_axes.push_back(value.axes);
    }
  }
}

/// The chosen values and all that they need, back to the loads and the finished reductions.
template <class Chosen>
VectorProgram::VectorPass sweep_for(const VectorProgram& program, Chosen chosen) {
  const auto& values = program.job.values;
  std::vector<bool> needed(values.size());
  VectorProgram::VectorPass sweep;
  for (int i = static_cast<int>(values.size()) - 1; i >= 0; --i) {
    if (!chosen(i) && (!needed[i] || reduces(values[i]))) continue;
    sweep.values.push_back(i);
    sweep.axes |= program.loops_of(values[i]);
    for (const int operand : {values[i].a, values[i].b}) {
      if (operand >= 0) needed[operand] = true;
    }
  }
  std::ranges::reverse(sweep.values);
  return sweep;
}

/// Halves the tile's longest axis among `axes`, or returns false if none can be halved. The axis
/// along the lanes counts as shorter than it is, and stays a whole number of vectors.
bool halve(Shape& tile, const Shape& chunk, AxisSet axes, int inner, Count lanes) {
  int longest = -1;
  double most = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    const Count granule = axis == inner ? lanes : 1;
    const double length =
        real(tile[axis]) / real(std::max<Count>(1, std::min<Count>(granule / 4, 32)));
    if (has(axes, axis) && tile[axis] > granule && length > most) {
      longest = axis;
      most = length;
    }
  }
  if (longest < 0) return false;
  const Count granule = longest == inner ? lanes : 1;
  tile[longest] = balanced(chunk[longest], round_up(ceil_div(tile[longest], 2), granule), granule);
  return true;
}

/// Keeps the tiles that fit in `window_bytes` and are not contained in a larger one that fits.
void keep_largest(std::vector<VectorTiling>& tilings, const VectorProgram& program,
                  const Setting& setting, Count window_bytes) {
  const VectorJob& job = program.job;
  std::erase_if(tilings, [&, smallest = tilings.back().tile](const VectorTiling& tiling) {
    double bytes = 0;
    for (const AxisSet axes : program.register_axes) bytes += 4 * real(volume(tiling.tile, axes));
    for (const auto* accesses : {&job.inputs, &job.outputs}) {
      for (const Access& access : *accesses) {
        bytes += real(patch_bytes(access, setting.target.vector.padding,
                                  setting.tensors[access.tensor].format, tiling.tile));
      }
    }
    return tiling.tile != smallest && bytes > real(window_bytes);
  });
  std::erase_if(tilings, [fitting = tilings](const VectorTiling& tiling) {
    return std::ranges::any_of(fitting, [&](const VectorTiling& other) {
      return other.tile != tiling.tile &&
             std::ranges::equal(other.tile, tiling.tile, std::greater_equal{});
    });
  });
}

}  // namespace

AxisSet VectorProgram::loops_of(const Value& value) const {
  return reduces(value) ? value.axes | kDepth : value.axes;
}

VectorProgram::VectorProgram(const VectorJob& job, const Setting& setting) : job(job) {
  while (inner_axis > kGroup && job.extent[inner_axis] == 1) --inner_axis;
  // A product with few columns lays its depth along the lanes instead.
  const auto filled = [&](int axis) {
    return real(job.extent[axis]) /
           real(round_up(job.extent[axis], setting.target.vector.padding.inner));
  };
  if (job.extent[kChannel] > 1 && filled(kChannel) > 2 * filled(inner_axis)) inner_axis = kChannel;
  for (const Value& value : job.values) {
    const Access* access = value.input    ? &job.inputs[*value.input]
                           : value.output ? &job.outputs[*value.output]
                                          : nullptr;
    formats.push_back(access != nullptr ? setting.tensors[access->tensor].format
                                        : setting.target.numerics.precise(value.range));
  }
  allocate_registers(*this);
  fused = {sweep_for(*this, [](int) { return true; })};
  for (int i = 0; i < std::ssize(job.values); ++i) {
    if (reduces(job.values[i]))
      separate.push_back(sweep_for(*this, [i](int other) { return other == i; }));
  }
  separate.push_back(sweep_for(*this, [&](int i) { return job.values[i].output.has_value(); }));
}

Tiled tile(const VectorJob& job, const Setting& setting, double to_beat) {
  constexpr double kMostCells =
      0x1p26;  // No buffer holds more; larger tiles are not worth listing.
  const VectorProgram program(job, setting);
  const VectorPath& path = setting.target.vector;
  const int inner = program.inner_axis;
  const Count lanes = std::max<Count>(path.padding.inner, path.bytes_per_tick / 4);
  const Shape chunk = divide(job.extent, kParallel, path.cores, shape_of({{inner, lanes}}));

  // Two sequences of shrinking tiles: one keeps the depth whole for as long as it can, and one
  // treats all axes alike.
  std::vector<VectorTiling> tilings;
  for (const AxisSet first : {kParallel, kParallel | kDepth}) {
    Shape tile = chunk;
    do {
      const bool known = std::ranges::find(tilings, tile, &VectorTiling::tile) != tilings.end();
      if (!known && real(volume(tile)) <= kMostCells) tilings.push_back({chunk, tile});
    } while (halve(tile, chunk, first, inner, lanes) || halve(tile, chunk, kDepth, inner, lanes));
  }
  if (path.window_bytes) keep_largest(tilings, program, setting, *path.window_bytes);
  return search<VectorWriter>(
      program, setting, tilings, [](const VectorTiling& tiling) { return std::array{tiling}; },
      to_beat);
}

}  // namespace ridgebench::emulation
