#pragma once
#include <cstddef>
#include <cstdint>

// What a kernel's thread can ask of the scheduler.
namespace shim {

struct Index {
  unsigned x = 0;
};

struct alignas(16) Chunk {
  unsigned x, y, z, w;
};

inline constexpr std::size_t kMostSharedBytes = std::size_t{227} * 1024;

extern Index thread_index;
extern Index block_index;
extern Index block_size;
extern Index grid_size;
extern Chunk shared_memory[kMostSharedBytes / sizeof(Chunk)];

/// The line that calls a function with this as a default argument.
struct Here {
  // NOLINTNEXTLINE(google-explicit-constructor)
  Here(const char* path = __builtin_FILE(), int number = __builtin_LINE())
      : file(path), line(number) {}
  const char* file;
  int line;
};

/// Notes that a site had an effect, and tells whether a test has removed it.
bool is_removed(Here site);

[[noreturn]] void fail(const char* rule);

bool is_shared(const void* pointer);
void require_shared(const void* pointer);

/// These count bank conflicts, and ignore what is not in shared memory. A tile's `pitch` and the
/// `width` of its elements are in bytes. A lane's accesses are numbered within their `group`.
void note_lane_access(const char* access, const void* start, std::size_t bytes, int group = 0);
void note_tile_access(const char* access, const void* corner, std::size_t pitch, std::size_t width);
void close_lane_accesses();

void block_barrier(Here site);
void warp_barrier();
double exchange(double value, int lane_mask);

/// All lanes of a warp must make the same calls to this, as WMMA demands of its own.
void agree_in_warp(const void* pointer, unsigned stride);

/// The target reads as NaNs from now until the wait that covers the copy.
void start_copy(Chunk* to, const Chunk* from);
void commit_copies();
void await_copies(int pending);

std::int64_t next_cycle();
std::int64_t nanoseconds();

/// Runs one block after another. Each thread is a fiber that runs as far ahead of the others as
/// barriers let it, so a missing one makes it read or overwrite what it should not.
void run_grid(void (*thread)(const void*), const void* context, unsigned blocks, unsigned threads,
              std::size_t shared_bytes);

}  // namespace shim
