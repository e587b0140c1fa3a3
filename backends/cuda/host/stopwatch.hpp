#pragma once
#include <functional>
#include <optional>

#include "backends/cuda/host/gpu.hpp"
#include "backends/cuda/kernels/probes.hpp"
#include "roofline/units.hpp"

namespace ridgebench::cuda {

/// Times work in one stream with CUDA events.
class Stopwatch {
 public:
  using Work = std::function<void()>;  ///< Enqueues one launch.

  Stopwatch(const Gpu& gpu, cudaStream_t stream);

  /// Blocks the stream with a gate kernel until a batch of launches is queued, so that no host call
  /// is timed. If the work synchronises with the stream, the gate times out, and the batch is
  /// repeated in smaller ones or without a gate. Loading a kernel synchronises, so the first call
  /// uses no gate.
  Seconds time(Count launches, const Work& work);

  /// Times without a gate, so host calls may be included.
  Seconds time_freely(Count launches, const Work& work);

  /// The SM clock just after the latest `time`, as a share of the rated clock.
  [[nodiscard]] std::optional<double> clock_share() const { return clock_share_; }

  /// False once the work has proved impossible to queue ahead.
  [[nodiscard]] bool excludes_host() const { return batch_ > 0; }

 private:
  [[nodiscard]] volatile Signals& signals() const;
  void enqueue(Count launches, const Work& work) const;
  [[nodiscard]] Seconds elapsed();
  [[nodiscard]] std::optional<Seconds> time_batch(Count launches, const Work& work);

  double clock_hz_;
  cudaStream_t stream_;
  Event start_ = make_event();
  Event stop_ = make_event();
  PinnedBuffer signals_;
  Count batch_;
  bool warm_ = false;
  std::optional<double> clock_share_;
};

/// Empties L2 of whatever it holds. It reads a larger buffer: writing one would leave dirty lines,
/// whose write-back the next kernel would pay for.
class CacheFlush {
 public:
  CacheFlush(const Gpu& gpu, cudaStream_t stream);

  void flush() const;
  /// Brings that memory into L2.
  void touch(const void* data, Count bytes) const;

 private:
  Count blocks_;
  cudaStream_t stream_;
  Count bytes_;
  Buffer buffer_;
};

}  // namespace ridgebench::cuda
