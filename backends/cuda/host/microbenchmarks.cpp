#include "backends/cuda/host/microbenchmarks.hpp"

#include <algorithm>

#include "backends/cuda/host/stopwatch.hpp"

namespace ridgebench::cuda {
namespace {

constexpr int kPattern = 0x5a;

/// The stream, stopwatch and buffers of one micro-benchmark.
struct ProbeState {
  explicit ProbeState(const Gpu& gpu) : stream(make_stream()), stopwatch(gpu, stream.get()) {}

  void* allocate(Count bytes) {
    return buffers.emplace_back(make_buffer(bytes, kPattern, stream.get())).get();
  }

  Stream stream;
  Stopwatch stopwatch;
  std::vector<Buffer> buffers;
};

/// `make_args(rig)` allocates what the kernel needs.
template <class Args, class MakeArgs>
std::function<Probe::Timer()> timer_of(const Gpu& gpu, const GpuKernel<Args>& kernel, Count blocks,
                                       MakeArgs make_args) {
  return [=]() -> Probe::Timer {
    gpu.use();
    const auto state = std::make_shared<ProbeState>(gpu);
    const Args args = make_args(*state);
    return [=](Count launches) {
      return state->stopwatch.time(launches,
                                   [&] { launch(kernel, blocks, args, state->stream.get()); });
    };
  };
}

/// How many rounds of `cycles` take about half a millisecond, which dwarfs the launch overhead.
int rounds(const Gpu& gpu, double cycles) {
  return std::max(1, static_cast<int>(gpu.clock_hz * 5e-4 / cycles));
}

/// Far more than L2 holds.
Count dram_bytes(const Gpu& gpu) {
  return round_up(std::min(20 * gpu.l2_bytes, gpu.memory_bytes / 16), 4096);
}

/// Peak arithmetic on random values. With zeros a GPU draws less power, and so clocks higher than
/// in real work.
Curve::Point arithmetic(const Gpu& gpu, const PeakKernel& peak, DType dtype, int paths = 1) {
  constexpr double kIterationCycles = 2048;  // With every SM full, at 128 FMAs a cycle.
  const Count blocks = gpu.wave(peak.kernel);
  const Count threads = blocks * peak.kernel.threads;
  const int iterations = rounds(gpu, kIterationCycles);
  const auto make_args = [=](ProbeState& state) {
    std::vector<std::byte> values(kPeakElements * element_size(dtype));
    Problem(Gemm{.k = kPeakElements}, dtype).fill(operand::kInput, 0, kPeakElements, values.data());
    void* data = state.allocate(std::ssize(values));
    copy_now(data, values.data(), std::ssize(values), state.stream.get());
    auto* out = static_cast<float*>(state.allocate(threads * Count{sizeof(float)}));
    return PeakArgs{data, out, iterations, paths};
  };
  return {real(paths), real(threads) * iterations * peak.ops,
          timer_of(gpu, peak.kernel, blocks, make_args)};
}

Probe compute_probe(const Gpu& gpu, const PeakKernel& peak, DType dtype, const char* name) {
  Curve::Point point = arithmetic(gpu, peak, dtype);
  return {Probe::Kind::compute, concat(dtype), name, point.work, 0, std::move(point.prepare)};
}

Probe read_probe(const Gpu& gpu, const char* level, Count bytes, int repeats, double capacity) {
  const auto kernel = read_kernel();
  return {Probe::Kind::bandwidth,
          level,
          "read",
          real(bytes) * repeats,
          capacity,
          timer_of(gpu, kernel, gpu.wave(kernel), [=](ProbeState& state) {
            return MemoryArgs{state.allocate(bytes), state.allocate(sizeof(float)),
                              bytes / kChunkBytes, repeats};
          })};
}

Probe copy_probe(const Gpu& gpu) {
  const auto kernel = copy_kernel();
  const Count bytes = dram_bytes(gpu);
  return {
      Probe::Kind::bandwidth,
      "dram",
      "copy",
      2 * real(bytes),
      0,
      timer_of(gpu, kernel, ceil_div(bytes / kChunkBytes, kernel.threads), [=](ProbeState& state) {
        return MemoryArgs{state.allocate(bytes), state.allocate(bytes), bytes / kChunkBytes};
      })};
}

/// Only the bytes that were asked for count, not the sectors that came with them.
Curve stride_curve(const Gpu& gpu) {
  Curve curve{"stride", "f32 reads", "stride (elements)", "B/s"};
  const auto kernel = strided_kernel();
  const Count bytes = dram_bytes(gpu);
  for (int stride = 1; stride <= 64; stride *= 2) {
    const Count floats = bytes / Count{sizeof(float)} / stride;
    curve.points.push_back({real(stride), real(floats) * sizeof(float),
                            timer_of(gpu, kernel, gpu.wave(kernel), [=](ProbeState& state) {
                              return MemoryArgs{state.allocate(bytes),
                                                state.allocate(sizeof(float)), floats, 1, stride};
                            })});
  }
  return curve;
}

/// Runs two blocks per SM. Each asks for enough unused shared memory that no SM takes a third.
Curve occupancy_curve(const Gpu& gpu) {
  Curve curve{"occupancy", "f32 copy", "resident threads per SM", "B/s"};
  auto kernel = narrow_copy_kernel();
  kernel.shared_bytes = gpu.shared_bytes_per_sm / 3 + 1;
  const Count bytes = dram_bytes(gpu) / 4;
  for (const int threads : {32, 64, 128, 256, 384, 512, 768, 1024}) {
    kernel.threads = threads;
    if (gpu.wave(kernel) < Count{2} * gpu.sms) break;
    curve.points.push_back({2.0 * threads, 2 * real(bytes),
                            timer_of(gpu, kernel, Count{2} * gpu.sms, [=](ProbeState& state) {
                              return MemoryArgs{state.allocate(bytes), state.allocate(bytes),
                                                bytes / Count{sizeof(float)}};
                            })});
  }
  return curve;
}

Curve divergence_curve(const Gpu& gpu) {
  Curve curve{"divergence", "f32 FMA", "paths per warp", "op/s"};
  for (int paths = 1; paths <= kWarp; paths *= 2) {
    curve.points.push_back(arithmetic(gpu, divergent_kernel(), DType::f32, paths));
  }
  return curve;
}

}  // namespace

std::vector<Probe> roof_probes(const Gpu& gpu) {
  std::vector<Probe> probes;
  for (const DType dtype : {DType::f64, DType::f32, DType::f16, DType::bf16, DType::int8}) {
    const bool tensor_cores = gpu.has_tensor_cores(dtype);
    if (dtype == DType::bf16 && !tensor_cores) continue;  // Older GPUs have no bf16 FMA either.
    const Element element = element_of(dtype);
    probes.push_back(compute_probe(gpu, plain_peak_kernel(element), dtype, "simt"));
    if (tensor_cores)
      probes.push_back(compute_probe(gpu, tensor_peak_kernel(element), dtype, "wmma"));
  }
  // An L2 with two partitions may hold a line twice, so only a quarter of it is safely resident.
  const Count resident = round_up(gpu.l2_bytes / 4, 4096);
  const int repeats = rounds(gpu, real(resident) / (32.0 * gpu.sms));
  probes.push_back(read_probe(gpu, "l2", resident, repeats, real(gpu.l2_bytes)));
  probes.push_back(read_probe(gpu, "dram", dram_bytes(gpu), 1, 0));
  probes.push_back(copy_probe(gpu));
  probes.push_back({Probe::Kind::launch, "launch", "empty", 0, 0,
                    timer_of(gpu, empty_kernel(), 1, [](ProbeState&) { return SignalArgs{}; })});
  return probes;
}

std::vector<Curve> kernel_curves(const Gpu& gpu) {
  return {stride_curve(gpu), occupancy_curve(gpu), divergence_curve(gpu)};
}

}  // namespace ridgebench::cuda
