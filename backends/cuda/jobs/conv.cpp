// A convolution is one product for each group, with the groups as its batch. A deconvolution is
// several: the output cells that are alike modulo the stride all use the same few taps, so each
// such phase is a plain convolution, and no inserted zero is ever multiplied.
#include <algorithm>

#include "backends/cuda/jobs/tiling.hpp"

namespace ridgebench::cuda {
namespace {

struct AxisTap {
  Count number;
  Count shift;  ///< Its input cell's offset from the window's corner.
};

/// The output cells `first`, `first` + `step`, ... along one axis, and the taps that reach them.
struct AxisPhase {
  Count first = 0;
  Count step = 1;
  Count cells = 0;
  Count input_stride = 1;
  std::vector<AxisTap> taps{};
};

std::vector<AxisPhase> phases_along(const WindowAxis& axis, bool transposed) {
  if (!transposed) {
    AxisPhase whole{.cells = axis.output(), .input_stride = axis.stride};
    for (Count tap = 0; tap < axis.kernel; ++tap) {
      whole.taps.push_back({tap, tap * axis.dilation - axis.pad});
    }
    return {whole};
  }
  std::vector<AxisPhase> phases;
  const Count cells = axis.transposed_output();
  for (Count first = 0; first < std::min(axis.stride, cells); ++first) {
    AxisPhase phase{first, axis.stride, ceil_div(cells - first, axis.stride)};
    for (Count tap = 0; tap < axis.kernel; ++tap) {
      const Count distance = first + axis.pad - tap * axis.dilation;
      if (distance % axis.stride == 0) phase.taps.push_back({tap, distance / axis.stride});
    }
    phases.push_back(std::move(phase));
  }
  return phases;
}

struct Phase {
  GemmArgs args;
  Weights weights;
};

/// Whether it is an unpadded 1x1 convolution of stride 1, whose input is already the matrix A.
bool is_pointwise(const Conv& conv) {
  return !conv.transposed && std::ranges::all_of(conv.window.axes, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad == 0 && axis.pad_end == 0;
  });
}

/// `args` holds the fields that all the phases share.
Phase make_phase(Job& job, const Conv& conv, GemmArgs args, const AxisPhase& z, const AxisPhase& y,
                 const AxisPhase& x) {
  const auto& [depth, height, width] = conv.window.axes;
  const Count inputs = conv.in / conv.groups;
  std::vector<Tap> table;
  std::vector<Count> numbers;
  for (const AxisTap& tz : z.taps) {
    for (const AxisTap& ty : y.taps) {
      for (const AxisTap& tx : x.taps) {
        numbers.push_back((tz.number * height.kernel + ty.number) * width.kernel + tx.number);
        // Unsigned, as in the kernel, so it may wrap. Only offsets within the image are used.
        const auto pixel =
            (static_cast<std::uint64_t>(tz.shift) * height.size + ty.shift) * width.size + tx.shift;
        for (int chunk = 0; chunk < job.chunks(inputs); ++chunk) {
          table.push_back({static_cast<std::uint32_t>(pixel * args.a.pitch + chunk),
                           to_axes({tz.shift, ty.shift, tx.shift})});
        }
      }
    }
  }
  const Axes pixels = to_axes({z.cells, y.cells, x.cells});
  args.m = to_int(product({conv.batch, volume(pixels)}));
  args.pixels = to_raster(pixels);
  args.depth = to_int(std::ssize(table));
  args.b = {nullptr, args.depth, Count{args.n} * args.depth};
  if (!is_pointwise(conv)) {
    if (table.empty()) table.emplace_back();  // Only the bias reaches these cells.
    args.gather = {job.table(table), to_axes(conv.window, &WindowAxis::size),
                   to_axes({z.input_stride, y.input_stride, x.input_stride})};
  }
  if (conv.transposed) {
    const auto size = conv.output_size();
    const Count line = size[2] * args.out_pitch;
    const Count plane = size[1] * line;
    args.scatter = {size[0] * plane, z.step * plane, y.step * line, x.step * args.out_pitch};
    args.out = advanced(
        args.out, (z.first * plane + y.first * line + x.first * args.out_pitch) * kChunkBytes);
  }
  const Count taps = std::ssize(numbers);
  const auto first = [&](Count row) {
    return (row / taps * conv.window.taps() + numbers[row % taps]) * inputs;
  };
  return {args, job.weights(operand::kWeights, {conv.out * taps, inputs, first})};
}

}  // namespace

void plan(Job& job, const Conv& conv) {
  if (is_depthwise(conv)) return plan_depthwise(job, conv);
  require_gemm_dtype(job);
  require_small_coordinates(conv.window);
  const Count inputs = conv.in / conv.groups;
  const Count filters = conv.out / conv.groups;
  const Rows image{product({conv.batch, conv.window.cells(), conv.groups}), inputs};
  (void)to_int(job.bytes(image) / kChunkBytes);

  // Each group's channels start on a chunk, in the input and in the output.
  GemmArgs common;
  common.n = to_int(filters);
  common.batch = to_int(conv.groups);
  common.a = {job.input(operand::kInput, image), conv.groups * job.chunks(inputs),
              job.chunks(inputs)};
  common.out = job.output({job.problem().output().elements / filters, filters});
  common.out_batch_stride = common.bias_batch_stride = job.chunks(filters);
  common.out_pitch = conv.groups * job.chunks(filters);
  if (conv.bias) common.bias = job.reals(operand::kBias, {conv.groups, filters});
  common.epilogue = job.epilogue(conv.act);

  std::vector<Phase> phases;
  const auto along = [&](int axis) {
    return phases_along(conv.window.axes[axis], conv.transposed);
  };
  for (const AxisPhase& z : along(0)) {
    for (const AxisPhase& y : along(1)) {
      for (const AxisPhase& x : along(2)) phases.push_back(make_phase(job, conv, common, z, y, x));
    }
  }
  const bool single = phases.size() == 1;
  const Phase& deepest =
      *std::ranges::max_element(phases, {}, [](const Phase& p) { return p.args.depth; });
  for (const Tiling& tiling : tilings(job, deepest.args, single)) {
    const auto enqueue = [=](cudaStream_t stream, Count copy) {
      for (Phase phase : phases) {
        phase.args.b.data = phase.weights.copy(copy);
        tiling.enqueue(phase.args, stream);
      }
    };
    job.plans.push_back({tiling.name, enqueue, !single});
  }
}

}  // namespace ridgebench::cuda
