#include "backends/emulation/engine/storage.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace ridgebench::emulation {
namespace {

constexpr std::size_t kMostDims = kAxes;

/// A sign, four bits of exponent with a bias of 7, and three of fraction. All ones is NaN.
double from_e4m3_bits(std::uint8_t bits) {
  const unsigned rest = bits & 0x7fU;
  if (rest == 0x7f) return std::numeric_limits<double>::quiet_NaN();
  const double magnitude =
      rest < 8 ? std::ldexp(rest, -9) : std::ldexp(8 + rest % 8, static_cast<int>(rest / 8) - 10);
  return bits == rest ? magnitude : -magnitude;
}

std::uint8_t e4m3_bits(double value) {
  if (std::isnan(value)) return 0x7f;
  const double magnitude = std::fabs(rounding::e4m3(value));
  const int exponent = std::ilogb(std::max(magnitude, 0x1p-6));
  const auto units = static_cast<int>(std::ldexp(magnitude, 3 - exponent));
  return static_cast<std::uint8_t>(8 * (exponent + 6) + units + (value < 0 ? 0x80 : 0));
}

/// Calls `use(tag of the stored type, decode, encode)`, so that loops hold no dispatch on format.
template <class Use>
void with_codec(Encoding format, Use use) {
  const auto integer = [&]<class T>(T tag) {
    use(
        tag, [format](T stored) { return (stored - format.zero) * format.quantum; },
        [scale = 1 / format.quantum, zero = format.zero](double value) {
          using Limits = std::numeric_limits<T>;
          return static_cast<T>(
              std::lrint(std::clamp<double>(value * scale + zero, Limits::min(), Limits::max())));
        });
  };
  switch (format.element) {
    case Element::f32:
      return use(
          float{}, [](float stored) { return stored; },
          [](double value) { return static_cast<float>(value); });
    case Element::f16:
      return use(std::uint16_t{}, from_f16_bits,
                 [](double value) { return f16_bits(static_cast<float>(value)); });
    case Element::bf16:
      return use(std::uint16_t{}, from_bf16_bits,
                 [](double value) { return bf16_bits(static_cast<float>(value)); });
    case Element::e4m3:
      return use(
          std::uint8_t{},
          [format](std::uint8_t stored) { return from_e4m3_bits(stored) * format.quantum; },
          [format](double value) { return e4m3_bits(value / format.quantum); });
    case Element::int8:
      return integer(std::int8_t{});
    case Element::uint8:
      return integer(std::uint8_t{});
    case Element::int16:
      return integer(std::int16_t{});
    case Element::int32:
      return integer(std::int32_t{});
  }
}

template <class T>
T get(const std::byte* data, Count index) {
  T stored;
  std::memcpy(&stored, data + index * Count{sizeof(T)}, sizeof(T));
  return stored;
}

template <class T>
void put(std::byte* data, Count index, T stored) {
  std::memcpy(data + index * Count{sizeof(T)}, &stored, sizeof(T));
}

Count dot(const Terms& terms, const Position& position) {
  Count total = 0;
  for (const auto& [axis, factor] : terms) total += factor * position[axis];
  return total;
}

/// Narrows [first, end) to the i for which 0 <= start + i x step < limit.
void clip(Count start, Count step, Count limit, Count& first, Count& end) {
  if (step < 0) return clip(limit - 1 - start, -step, limit, first, end);
  if (start >= limit || (step == 0 && start < 0)) {
    end = 0;
  } else if (step > 0) {
    if (start < 0) first = std::max(first, ceil_div(-start, step));
    if (start + (end - 1) * step >= limit) end = ceil_div(limit - start, step);
  }
}

/// Splits a run that starts at row-major index `from` at the borders of fractal blocks.
template <class Run, class Visit>
void each_fractal_run(const Fractals& layout, std::byte* data, Count width, Count from,
                      const Run& run, Visit visit) {
  for (Count done = 0; done < run.count;) {
    const Count at = from + done * run.stride;
    const Count count =
        run.stride == 1 ? std::min(run.count - done, layout.columns - at % layout.columns) : 1;
    visit(Run{run.index + done, data + layout.place(at) * width,
              layout.elements_by_column ? layout.rows : 1, count});
    done += count;
  }
}

}  // namespace

Storage::Storage(const ChipLayout& machine, Count off_core_bytes)
    : machine_(machine), buffers_(machine.buffers.size() + 1) {
  buffers_.back().assign(off_core_bytes, std::byte{0xff});
}

// Buffers can be many megabytes, so each is allocated only as far as the program uses it.
std::byte* Storage::bytes_of(const Region& region) {
  auto& buffer = buffers_[region.buffer];
  const Count end = region.base + region.bytes;
  if (end > std::ssize(buffer)) {
    if (region.buffer == machine_.off_core()) throw ProgramError("buffer overrun in memory");
    const BufferSpec& spec = machine_.buffers[region.buffer];
    if (end > spec.bytes)
      throw ProgramError(
          concat("buffer overrun: byte ", end, " of ", spec.name, ", which has ", spec.bytes));
    buffer.resize(end, std::byte{0xff});
  }
  return buffer.data() + region.base;
}

void Storage::write(const Region& region, Encoding format,
                    const std::function<double(Count)>& value) {
  std::byte* data = bytes_of(region);
  with_codec(format, [&](auto /*tag*/, auto /*decode*/, auto encode) {
    for (Count i = 0; i < region.bytes / format.bytes(); ++i) put(data, i, encode(value(i)));
  });
}

double Storage::read(const Region& region, Encoding format, Count index) {
  if (index < 0 || index >= region.bytes / format.bytes())
    throw ProgramError("buffer overrun in a read");
  double value = 0;
  with_codec(format, [&]<class T>(T /*tag*/, auto decode, auto /*encode*/) {
    value = decode(get<T>(bytes_of(region), index));
  });
  return value;
}

Region Storage::resolve(const View& view, const Issue& issue) {
  Region region = view.region;
  if (view.anchor) region.base += issue.latches[*view.anchor].slot * view.slot_bytes;
  return region;
}

template <class Visit>
void Storage::each_run(const View& view, const Shape& extent, const Issue& issue, Visit visit) {
  const Region region = resolve(view, issue);
  std::byte* data = bytes_of(region);
  const Count width = view.format.bytes();
  Position position = issue.position;
  for (int axis = 0; view.anchor && axis < kAxes; ++axis) {
    position[axis] -= issue.latches[*view.anchor].position[axis];
  }
  int inner = kAxes - 1;
  while (inner > 0 && extent[inner] == 1 && !view.rows) --inner;
  Position unit{};
  unit[inner] = 1;

  if (view.dims.size() > kMostDims) throw ProgramError("a view has too many dimensions");
  std::array<Count, kMostDims> origins{};
  std::array<Count, kMostDims> steps{};
  Count stride = 0;
  for (std::size_t d = 0; d < view.dims.size(); ++d) {
    origins[d] = view.dims[d].origin + dot(view.dims[d].follow, position);
    steps[d] = dot(view.dims[d].step, unit);
    stride += steps[d] * view.dims[d].stride;
  }

  Position at{};
  for (Count index = 0, total = volume(extent); index < total; index += extent[inner]) {
    Count first = 0;
    Count end = extent[inner];
    Count address = view.offset;
    Count entry = 0;
    for (std::size_t d = 0; d < view.dims.size(); ++d) {
      const ViewDim& dim = view.dims[d];
      const Count start = origins[d] + dot(dim.step, at);
      clip(start, steps[d], dim.limit, first, end);
      (dim.indexed ? entry : address) += start * dim.stride;
    }
    if (first < end) {
      if (view.rows) {
        address +=
            std::lrint(read(view.rows->region, {Element::int32}, entry)) * view.rows->row_stride;
      }
      const Count from = address + first * stride;
      const Count to = address + (end - 1) * stride;
      if (std::min(from, to) < 0 || (std::max(from, to) + 1) * width > region.bytes) {
        throw ProgramError(concat("buffer overrun: ", machine_.units[issue.instruction.unit],
                                  " leaves its ", region.bytes, " bytes"));
      }
      const Run run{index + first, data + from * width, stride, end - first};
      if (view.fractals) {
        each_fractal_run(*view.fractals, data, width, from, run, visit);
      } else {
        visit(run);
      }
    }
    for (int axis = inner - 1; axis >= 0 && ++at[axis] == extent[axis]; --axis) at[axis] = 0;
  }
}

void Storage::gather(const View& view, const Shape& extent, const Issue& issue,
                     std::vector<double>& values) {
  values.assign(volume(extent), view.fill);
  with_codec(view.format, [&]<class T>(T /*tag*/, auto decode, auto /*encode*/) {
    each_run(view, extent, issue, [&](const Run& run) {
      for (Count i = 0; i < run.count; ++i)
        values[run.index + i] = decode(get<T>(run.data, i * run.stride));
    });
  });
}

void Storage::scatter(const View& view, const Shape& extent, const Issue& issue,
                      const std::vector<double>& values) {
  with_codec(view.format, [&](auto /*tag*/, auto /*decode*/, auto encode) {
    each_run(view, extent, issue, [&](const Run& run) {
      for (Count i = 0; i < run.count; ++i)
        put(run.data, i * run.stride, encode(values[run.index + i]));
    });
  });
}

}  // namespace ridgebench::emulation
