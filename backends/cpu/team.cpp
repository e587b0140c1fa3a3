#include "backends/cpu/team.hpp"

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

}  // namespace

Team::Team(int threads) : saved_(threads), saved_threads_(omp_get_max_threads()) {
  const auto& cpus = topology().cpus;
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
}

}  // namespace ridgebench::cpu
