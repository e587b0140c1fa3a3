#pragma once
#include <gtest/gtest.h>

#include "backends/cpu/simd.hpp"

namespace ridgebench::cpu {

/// Calls `test(bytes)` with our kernels on each instruction set that this processor has.
template <class Test>
void at_each_vector_width(Test test) {
  for (int bytes = 16; bytes <= widest_vector_bytes(); bytes *= 2) {
    SCOPED_TRACE(bytes);
    vector_bytes_limit = bytes;
    test(static_cast<unsigned>(bytes));
  }
}

}  // namespace ridgebench::cpu
