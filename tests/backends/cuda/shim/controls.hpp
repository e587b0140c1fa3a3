#pragma once
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

// The shim stands in for CUDA, so that g++ can compile the kernels and their host code, and run
// them under AddressSanitizer. This is what tests can set and see.
struct CUstream_st;

namespace shim {

/// The pretended machine. It is tiny, so that small layers take every path that large ones do.
struct Machine {
  int driver_version = 13000;
  int gpus = 2;
  int capability = 90;
  bool has_kernels = true;
  int sms = 4;
  int threads_per_sm = 256;
  int registers = 32;  ///< That each thread of any kernel takes, of an SM's 65,536.
  int shared_bytes = 227 * 1024;
  std::size_t memory_bytes = std::size_t{40} << 20U;
  double clock_share = 1;
  bool reverse_threads = false;  ///< Threads and blocks run from the last to the first.
  bool faulted = false;          ///< As after an illegal access, every call fails.
  bool counts_banks = false;     ///< Fills `Counters::bank_ways`, which is slow.
  int library_patch = 0;         ///< The last part of cuBLAS's and cuDNN's versions.
  int cublas_heuristics = 1;
};

/// The pretended clock charges so much for a kernel, and for each of its blocks.
inline constexpr double kLaunchSeconds = 5e-3;
inline constexpr double kBlockSeconds = 1e-4;

/// And so much for a call of a vendor's library, which therefore never wins.
inline constexpr double kLibrarySeconds = 0.5;

void enqueue_library_call(CUstream_st* stream, std::function<void()> work);

struct Counters {
  std::int64_t kernels = 0;  ///< That ran.
  std::set<const void*> launched;
  std::int64_t graph_launches = 0;
  std::int64_t library_calls = 0;
  std::int64_t mmas = 0;
  /// For each kind of access to shared memory, its worst conflict: 1 is none, 2 is two-way.
  std::map<std::string, int> bank_ways;
  std::size_t allocated_bytes = 0;  ///< Now.
  std::size_t allocations = 0;      ///< Ever.
};

Machine& machine();
Counters& counters();

/// A barrier, wait, commit or edge guard in the kernels' source.
struct Site {
  std::string file;  ///< Without its folder.
  int line = 0;
  auto operator<=>(const Site&) const = default;
};

/// The sites that had an effect since the last call.
std::set<Site> take_sites();

/// Makes the kernels run as if that site were deleted.
void remove_site(const std::optional<Site>& site);

}  // namespace shim
