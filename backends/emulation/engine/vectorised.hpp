#pragma once

// Compiles a hot function for AVX2 as well, and picks at load time. The results are the same.
#ifdef __x86_64__
#define RIDGEBENCH_VECTORISED [[gnu::target_clones("avx2", "default")]]
#else
#define RIDGEBENCH_VECTORISED
#endif
