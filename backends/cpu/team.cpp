#include "backends/cpu/team.hpp"

#include <pthread.h>

#include "backends/cpu/topology.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace ridgebench::cpu {
namespace {

#ifdef __x86_64__
constexpr unsigned kFlushDenormals = 0x8040;  // MXCSR: flush-to-zero and denormals-are-zero.
unsigned float_mode() { return _mm_getcsr(); }
void set_float_mode(unsigned mode) { _mm_setcsr(mode); }
#else
constexpr unsigned kFlushDenormals = 0;  // Other processors take denormals at full speed.
unsigned float_mode() { return 0; }
void set_float_mode(unsigned /*mode*/) {}
#endif

/// A forked child has none of OpenMP's threads, and GNU's runtime would wait for them for ever. So
/// they end before a fork, and both processes start new ones when they need them.
void end_threads_before_forks() {
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

}  // namespace

Team::Team(int threads)
    : saved_(threads), saved_threads_(omp_get_max_threads()), saved_dynamic_(omp_get_dynamic()) {
  end_threads_before_forks();
  const auto& cpus = topology().cpus;
  omp_set_dynamic(0);  // With fewer threads than expected, a probe would overstate its roof.
  omp_set_num_threads(threads);
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    ThreadState& state = saved_[thread];
    sched_getaffinity(0, sizeof state.affinity, &state.affinity);
    state.float_mode = float_mode();
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(cpus[thread], &own);
    sched_setaffinity(0, sizeof own, &own);  // Where pinning is forbidden, the threads just float.
    set_float_mode(state.float_mode | kFlushDenormals);
  }
}

Team::~Team() {
#pragma omp parallel num_threads(size())
  {
    const ThreadState& state = saved_[omp_get_thread_num()];
    sched_setaffinity(0, sizeof state.affinity, &state.affinity);
    set_float_mode(state.float_mode);
  }
  omp_set_num_threads(saved_threads_);
  omp_set_dynamic(saved_dynamic_);
}

}  // namespace ridgebench::cpu
