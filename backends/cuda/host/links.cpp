// Transfers are timed on the host's clock, from the call until the data has arrived: a copy of
// pageable memory does part of its work in the call.
#include <algorithm>
#include <chrono>

#include "backends/cuda/host/microbenchmarks.hpp"

namespace ridgebench::cuda {
namespace {

/// The two ends of a transfer, and the streams that serve it.
struct LinkEnds {
  std::vector<Stream> streams;
  std::vector<Buffer> buffers;
  PinnedBuffer pinned;
  std::vector<std::byte> pageable;

  cudaStream_t add_stream() { return streams.emplace_back(make_stream()).get(); }

  void* allocate(Count bytes, cudaStream_t stream) {
    void* memory = buffers.emplace_back(make_buffer(bytes, 1, stream)).get();
    synchronise(stream);
    return memory;
  }
};

using Transfer = std::function<void()>;
using Connect = std::function<Transfer(LinkEnds& ends, Count bytes)>;

Probe::Timer transfer_timer(const Gpu& gpu, const Connect& connect, Count bytes) {
  gpu.use();
  const auto ends = std::make_shared<LinkEnds>();
  return [ends, transfer = connect(*ends, bytes)](Count launches) {
    using Clock = std::chrono::steady_clock;
    const auto start = Clock::now();
    for (Count i = 0; i < launches; ++i) {
      transfer();
      for (const Stream& stream : ends->streams) synchronise(stream.get());
    }
    return Seconds{std::chrono::duration<double>(Clock::now() - start).count()};
  };
}

Curve link_curve(const Gpu& gpu, std::string name, int directions, const Connect& connect) {
  Curve curve{Curve::kLinks, std::move(name), "bytes per transfer", "B/s"};
  const Count most = std::min(Count{256} << 20, gpu.memory_bytes / 16);
  for (Count bytes = 1024; bytes <= most; bytes *= 8) {
    curve.points.push_back({real(bytes) * directions, real(bytes) * directions,
                            [=] { return transfer_timer(gpu, connect, bytes); }});
  }
  return curve;
}

Curve host_link(const Gpu& gpu, bool to_gpu, bool pinned) {
  const std::string name =
      concat(to_gpu ? "host to GPU, " : "GPU to host, ", pinned ? "pinned" : "pageable");
  return link_curve(gpu, name, 1, [=](LinkEnds& ends, Count bytes) -> Transfer {
    cudaStream_t stream = ends.add_stream();
    void* device = ends.allocate(bytes, stream);
    if (pinned) ends.pinned = make_pinned(bytes);
    if (!pinned) ends.pageable.assign(bytes, std::byte{1});
    void* host = pinned ? ends.pinned.get() : ends.pageable.data();
    return [=] {
      check(cudaMemcpyAsync(to_gpu ? device : host, to_gpu ? host : device, bytes,
                            cudaMemcpyDefault, stream),
            "copying");
    };
  });
}

/// One direction of a peer link.
struct Lane {
  int from = 0;
  int to = 0;
  cudaStream_t stream = nullptr;
  void* sent = nullptr;
  void* received = nullptr;  ///< Where `from` receives the other direction.

  Lane(LinkEnds& ends, Count bytes, int source, int target) : from(source), to(target) {
    check(cudaSetDevice(from), "selecting the GPU");
    // Without this the copies would pass through the host.
    const cudaError_t status = cudaDeviceEnablePeerAccess(to, 0);
    if (status != cudaErrorPeerAccessAlreadyEnabled) check(status, "enabling peer access");
    stream = ends.add_stream();
    sent = ends.allocate(bytes, stream);
    received = ends.allocate(bytes, stream);
  }

  void send(const Lane& other, Count bytes) const {
    check(cudaSetDevice(from), "selecting the GPU");
    check(cudaMemcpyPeerAsync(other.received, to, sent, from, bytes, stream), "copying to a peer");
  }
};

Curve peer_link(const Gpu& gpu, int peer, bool both_ways) {
  const std::string name = concat(both_ways ? "to and from" : "to", " GPU ", peer, ", peer");
  return link_curve(gpu, name, both_ways ? 2 : 1, [=](LinkEnds& ends, Count bytes) -> Transfer {
    const Lane back(ends, bytes, peer, gpu.ordinal);
    const Lane out(ends, bytes, gpu.ordinal, peer);
    return [=] {
      if (both_ways) back.send(out, bytes);
      out.send(back, bytes);
    };
  });
}

}  // namespace

std::vector<Curve> link_curves(const Gpu& gpu) {
  std::vector<Curve> curves;
  for (const bool pinned : {true, false}) {
    for (const bool to_gpu : {true, false}) curves.push_back(host_link(gpu, to_gpu, pinned));
  }
  int count = 0;
  check(cudaGetDeviceCount(&count), "counting the GPUs");
  for (int peer = 0; peer < count; ++peer) {
    int reachable = 0;
    if (peer != gpu.ordinal) {
      check(cudaDeviceCanAccessPeer(&reachable, gpu.ordinal, peer), "looking for peers");
    }
    if (reachable == 0) continue;
    for (const bool both_ways : {false, true}) curves.push_back(peer_link(gpu, peer, both_ways));
  }
  return curves;
}

}  // namespace ridgebench::cuda
