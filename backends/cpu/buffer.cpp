#include "backends/cpu/buffer.hpp"

#include <sys/mman.h>

#include <new>

#include "backends/cpu/team.hpp"
#include "models/interruption.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace ridgebench::cpu {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

#ifdef __x86_64__
[[gnu::target("clflushopt")]] void flush_unordered(char* line, const char* end) {
  for (; line < end; line += kCacheLine) _mm_clflushopt(line);
}

void flush(char* line, const char* end) {
  static const bool has_clflushopt = [] {
    unsigned unused = 0;
    unsigned features = 0;
    return __get_cpuid_count(7, 0, &unused, &features, &unused, &unused) != 0 &&
           (features & bit_CLFLUSHOPT) != 0;
  }();
  if (has_clflushopt) {
    flush_unordered(line, end);
  } else {
    for (; line < end; line += kCacheLine) _mm_clflush(line);
  }
  _mm_mfence();
}
#elif defined(__aarch64__)
void flush(char* line, const char* end) {
  for (; line < end; line += kCacheLine) asm volatile("dc civac, %0" : : "r"(line) : "memory");
  asm volatile("dsb ish" : : : "memory");
}
#else
#error "Cold runs need this processor's instruction that flushes a cache line."
#endif

}  // namespace

Buffer::Buffer(Count bytes) : mapping_(nullptr, Unmap{0}), bytes_(bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  const std::size_t slack = size >= kHugePage / 4 ? 2 * kHugePage : 1;
  std::size_t length = size + slack;
  start_ = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start_ == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {start_, Unmap{length}};
  if (slack > 1) {
    std::align(kHugePage, size, start_, length);
    madvise(start_, length, MADV_HUGEPAGE);
  }
}

void Buffer::Unmap::operator()(void* mapping) const { munmap(mapping, length); }

void fill_operand(const Problem& problem, int operand, void* array) {
  fill_operand(problem, operand, 0, problem.elements(operand), array);
}

void fill_operand(const Problem& problem, int operand, Count first, Count count, void* array) {
  constexpr Count kPiece = Count{1} << 25U;  // A fraction of a second for one thread.
  for (Count done = 0; done < count; done += kPiece) {
    stop_if_interrupted();
#pragma omp parallel
    {
      const ThreadRange share(std::min(kPiece, count - done));
      const Count start = done + share.begin;
      problem.fill(operand, first + start, share.end - share.begin,
                   static_cast<std::byte*>(array) + start * element_size(problem.dtype()));
    }
  }
}

std::vector<double> read_output(const Problem& problem, const void* array,
                                std::span<const Count> indices) {
  const double unit = problem.quantum(problem.output());
  std::vector<double> values;
  values.reserve(indices.size());
  for (const Count index : indices) {
    values.push_back(unit * load_element(problem.dtype(), array, index));
  }
  return values;
}

void flush_lines(const void* start, Count bytes) {
  char* first = static_cast<char*>(const_cast<void*>(start));
  flush(first - reinterpret_cast<std::uintptr_t>(first) % kCacheLine, first + bytes);
}

void flush_from_caches(const void* start, Count bytes) {
#pragma omp parallel
  {
    const ThreadRange share(bytes);
    flush_lines(static_cast<const std::byte*>(start) + share.begin, share.end - share.begin);
  }
}

}  // namespace ridgebench::cpu
