#include "backends/cuda/host/stopwatch.hpp"

#include <algorithm>
#include <new>

namespace ridgebench::cuda {
namespace {

// Launches per batch: enough to hide the events' overhead, and far too few to fill the driver's
// queue.
constexpr Count kBatch = 32;
constexpr double kLongestHold = 0.25;
constexpr double kClockWindow = 40e-6;  // The GPU's timer may tick only every microsecond.

}  // namespace

Stopwatch::Stopwatch(const Gpu& gpu, cudaStream_t stream)
    : clock_hz_(gpu.clock_hz),
      stream_(stream),
      signals_(make_pinned(sizeof(Signals))),
      batch_(kBatch) {
  // Load both kernels now. Loading one later would block behind the gate kernel.
  auto* shared = new (signals_.get()) Signals{.open = 1};
  launch(gate_kernel(), 1, {shared}, stream_);
  launch(clock_kernel(), 1, {shared}, stream_);
  synchronise(stream_);
}

volatile Signals& Stopwatch::signals() const { return *static_cast<Signals*>(signals_.get()); }

void Stopwatch::enqueue(Count launches, const Work& work) const {
  check(cudaEventRecord(start_.get(), stream_), "recording an event");
  for (Count i = 0; i < launches; ++i) work();
  check(cudaEventRecord(stop_.get(), stream_), "recording an event");
}

Seconds Stopwatch::elapsed() {
  synchronise(stream_);
  warm_ = true;
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading events");
  return {milliseconds / 1e3};
}

Seconds Stopwatch::time_freely(Count launches, const Work& work) {
  enqueue(launches, work);
  return elapsed();
}

std::optional<Seconds> Stopwatch::time_batch(Count launches, const Work& work) {
  const auto spin = [&](const GpuKernel<SignalArgs>& kernel, double seconds) {
    launch(kernel, 1,
           {static_cast<Signals*>(signals_.get()), static_cast<Count>(seconds * clock_hz_)},
           stream_);
  };
  signals().open = 0;
  signals().timed_out = 0;
  try {
    if (excludes_host()) spin(gate_kernel(), kLongestHold);
    enqueue(launches, work);
    spin(clock_kernel(), kClockWindow);
  } catch (...) {
    signals().open = 1;
    (void)cudaStreamSynchronize(stream_);  // The gate kernel must end before its flag is freed.
    throw;
  }
  signals().open = 1;
  const Seconds time = elapsed();
  if (const Count nanoseconds = signals().nanoseconds; nanoseconds > 0) {
    clock_share_ = real(signals().cycles) / real(nanoseconds) * 1e9 / clock_hz_;
  }
  return signals().timed_out == 0 ? std::optional(time) : std::nullopt;
}

Seconds Stopwatch::time(Count launches, const Work& work) {
  if (!warm_) return time_freely(launches, work);
  double total = 0;
  while (launches > 0) {
    const Count count = excludes_host() ? std::min(launches, batch_) : launches;
    if (const auto time = time_batch(count, work)) {
      total += time->value;
      launches -= count;
    } else {
      batch_ = count / 4;
    }
  }
  return {total};
}

CacheFlush::CacheFlush(const Gpu& gpu, cudaStream_t stream)
    : blocks_(gpu.wave(read_kernel())),
      stream_(stream),
      bytes_(2 * gpu.l2_bytes),
      buffer_(make_buffer(bytes_, 0, stream)) {}

void CacheFlush::flush() const { touch(buffer_.get(), bytes_); }

void CacheFlush::touch(const void* data, Count bytes) const {
  launch(read_kernel(), blocks_, {.in = data, .out = buffer_.get(), .count = bytes / kChunkBytes},
         stream_);
}

}  // namespace ridgebench::cuda
