#pragma once
#include <cstddef>
#include <memory>
#include <span>

#include "models/problem.hpp"

namespace ridgebench::cpu {

inline constexpr Count kCacheLine = 64;

/// Zeroed, page-aligned memory, on huge pages where the system offers them. No page is touched, so
/// each lands next to the thread that first writes it.
class Buffer {
 public:
  explicit Buffer(Count bytes);

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(start_);
  }
  [[nodiscard]] Count bytes() const { return bytes_; }

 private:
  struct Unmap {
    std::size_t length;
    void operator()(void* mapping) const;
  };
  std::unique_ptr<void, Unmap> mapping_;
  void* start_;
  Count bytes_;
};

/// Stores a whole operand at `array`, with all threads.
void fill_operand(const Problem& problem, int operand, void* array);

/// The same for `count` of its elements, from `first` on.
void fill_operand(const Problem& problem, int operand, Count first, Count count, void* array);

/// Those elements of the problem's output, which is stored at `array`, as real values.
[[nodiscard]] std::vector<double> read_output(const Problem& problem, const void* array,
                                              std::span<const Count> indices);

/// Drops a range from every cache. The caller divides the work among threads.
void flush_lines(const void* start, Count bytes);

/// The same, with all threads.
void flush_from_caches(const void* start, Count bytes);

}  // namespace ridgebench::cpu
