// Built without instrumentation: it tells AddressSanitizer of each switch of stacks instead.
#include "threads.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <vector>

#include "controls.hpp"

// From <sanitizer/asan_interface.h>, which clang-tidy's wheel lacks.
extern "C" {
void __asan_poison_memory_region(const volatile void* start, std::size_t bytes);
void __asan_unpoison_memory_region(const volatile void* start, std::size_t bytes);
void __sanitizer_start_switch_fiber(void** fake_stack, const void* stack, std::size_t bytes);
void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_stack, std::size_t* bytes);
}

namespace shim {

Index thread_index;
Index block_index;
Index block_size;
Index grid_size;
alignas(128) Chunk shared_memory[kMostSharedBytes / sizeof(Chunk)];

namespace {

constexpr unsigned kWarp = 32;
constexpr std::size_t kStackBytes = std::size_t{256} * 1024;

enum class State : std::uint8_t { ready, at_warp_barrier, at_block_barrier, done };

struct Copy {
  Chunk* to;
  Chunk data;
  int group;
};

struct Context {
  void* registers[5] = {};
  const void* stack = nullptr;
  std::size_t stack_bytes = 0;
};

struct Fiber {
  Context context;
  State state = State::done;
  int barrier_line = 0;
  std::uintptr_t warp_calls = 0;
  std::vector<Copy> copies;
  int groups = 0;
  std::array<double, 2> offers{};  // In turns, so that one barrier serves a shuffle.
  unsigned shuffles = 0;
};

Context scheduler;
std::array<Fiber, 1024> fibers;
void (*body)(const void*) = nullptr;
const void* body_context = nullptr;

Fiber& self() { return fibers[thread_index.x]; }

[[gnu::noinline]] void jump(Context& to) { __builtin_longjmp(to.registers, 1); }

// ucontext only starts a fiber: each of its switches would make a system call.
[[gnu::noinline]] void switch_to(Context& from, Context& to, const ucontext_t* start = nullptr) {
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_bytes);
  if (__builtin_setjmp(from.registers) == 0) {
    if (start != nullptr) setcontext(start);
    jump(to);
  }
  __sanitizer_finish_switch_fiber(fake_stack, &to.stack, &to.stack_bytes);
}

void pause(State state) {
  self().state = state;
  switch_to(self().context, scheduler);
}

void fiber_main() {
  __sanitizer_finish_switch_fiber(nullptr, &scheduler.stack, &scheduler.stack_bytes);
  while (true) {
    body(body_context);
    if (!self().copies.empty())
      fail("a copy was still in flight, and could have landed at any time");
    pause(State::done);
  }
}

void resume(unsigned thread) {
  thread_index.x = thread;
  Context& context = self().context;
  if (context.stack != nullptr) return switch_to(scheduler, context);
  ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_size = kStackBytes;
  start.uc_stack.ss_sp = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start.uc_stack.ss_sp == MAP_FAILED) fail("no memory for a fiber's stack");
  context.stack = start.uc_stack.ss_sp;
  context.stack_bytes = kStackBytes;
  makecontext(&start, fiber_main, 0);
  switch_to(scheduler, context, &start);
}

unsigned in_order(unsigned i, unsigned count) {
  return machine().reverse_threads ? count - 1 - i : i;
}

/// Until it ends, or reaches a barrier of the block.
void run_warp(unsigned first, unsigned lanes) {
  const std::span warp(&fibers[first], lanes);
  do {
    for (unsigned i = 0; i < lanes; ++i) resume(first + in_order(i, lanes));
    close_lane_accesses();
    for (const Fiber& lane : warp) {
      if (lane.state != warp[0].state) fail("all lanes of a warp must reach the same barrier");
      if (lane.warp_calls != warp[0].warp_calls) fail("WMMA needs all lanes, with equal arguments");
    }
  } while (warp[0].state == State::at_warp_barrier);
}

void run_block() {
  const std::span block(fibers.data(), block_size.x);
  for (Fiber& fiber : block) {
    fiber.barrier_line = fiber.groups = 0;
    fiber.warp_calls = fiber.shuffles = 0;
  }
  const unsigned warps = (block_size.x + kWarp - 1) / kWarp;
  do {
    for (unsigned i = 0; i < warps; ++i) {
      const unsigned first = in_order(i, warps) * kWarp;
      run_warp(first, std::min(kWarp, block_size.x - first));
    }
    for (const Fiber& fiber : block) {
      if (fiber.state != block[0].state || fiber.barrier_line != block[0].barrier_line) {
        fail("all threads of a block must reach the same barrier");
      }
    }
  } while (block[0].state == State::at_block_barrier);
}

}  // namespace

void fail(const char* rule) {
  std::fprintf(stderr, "CUDA shim, block %u, thread %u: %s\n", block_index.x, thread_index.x, rule);
  std::abort();
}

bool is_shared(const void* pointer) {
  return pointer >= shared_memory && pointer < std::end(shared_memory);
}

void require_shared(const void* pointer) {
  if (!is_shared(pointer)) fail("that is no shared memory");
}

void block_barrier(Here site) {
  self().barrier_line = site.line;
  pause(State::at_block_barrier);
}

void warp_barrier() { pause(State::at_warp_barrier); }

double exchange(double value, int lane_mask) {
  const unsigned turn = self().shuffles++ % 2;
  self().offers[turn] = value;
  warp_barrier();
  return fibers[thread_index.x ^ static_cast<unsigned>(lane_mask)].offers[turn];
}

void agree_in_warp(const void* pointer, unsigned stride) {
  self().warp_calls =
      self().warp_calls * 31 + reinterpret_cast<std::uintptr_t>(pointer) + stride + 1;
}

// memset and memcpy go through AddressSanitizer even from here.
void start_copy(Chunk* to, const Chunk* from) {
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % 16 != 0) {
    fail("cp.async needs both ends aligned to 16 bytes");
  }
  require_shared(to);
  note_lane_access("cp.async", to, sizeof(Chunk), self().groups);
  Copy copy{to, {}, self().groups};
  if (from != nullptr) std::memcpy(&copy.data, from, sizeof(Chunk));
  std::memset(to, 0xff, sizeof(Chunk));
  self().copies.push_back(copy);
}

void commit_copies() { ++self().groups; }

void await_copies(int pending) {
  std::erase_if(self().copies, [&](const Copy& copy) {
    if (copy.group >= self().groups - pending) return false;
    *copy.to = copy.data;
    return true;
  });
}

void run_grid(void (*thread)(const void*), const void* context, unsigned blocks, unsigned threads,
              std::size_t shared_bytes) {
  body = thread;
  body_context = context;
  grid_size.x = blocks;
  block_size.x = threads;
  __asan_poison_memory_region(shared_memory, sizeof(shared_memory));
  __asan_unpoison_memory_region(shared_memory, shared_bytes);
  for (unsigned i = 0; i < blocks; ++i) {
    block_index.x = in_order(i, blocks);
    std::memset(shared_memory, 0xff, shared_bytes);
    run_block();
  }
  __asan_unpoison_memory_region(shared_memory, sizeof(shared_memory));
}

}  // namespace shim
