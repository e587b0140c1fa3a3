#pragma once
#include <omp.h>
#include <sched.h>

#include <chrono>
#include <vector>

#include "models/count.hpp"
#include "roofline/units.hpp"

namespace ridgebench::cpu {

/// While this exists, the calling thread's OpenMP regions run on `threads` threads, each pinned to
/// its own CPU and flushing denormals to zero. The destructor restores everything, since the
/// process may be a user's program.
class Team {
 public:
  explicit Team(int threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] int size() const { return static_cast<int>(saved_.size()); }

 private:
  struct ThreadState {
    cpu_set_t affinity;
    unsigned float_mode;
  };
  std::vector<ThreadState> saved_;
  int saved_threads_;
  int saved_dynamic_;
};

/// This thread's part of [0, total), inside a parallel region.
struct ThreadRange {
  explicit ThreadRange(Count total)
      : begin(total * omp_get_thread_num() / omp_get_num_threads()),
        end(total * (omp_get_thread_num() + 1) / omp_get_num_threads()) {}
  Count begin;
  Count end;
};

template <class Work>
Seconds wall_time(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
}

}  // namespace ridgebench::cpu
