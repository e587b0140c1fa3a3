#pragma once
#include "models/format.hpp"

// Vectorised conversions between f32 and narrower dtypes. Values must be finite.
namespace ridgebench::cpu {

/// to = from x factor.
void widen(DType dtype, const void* from, float* to, Count count, float factor = 1);

/// to = from x factor, rounded to nearest even. int8 saturates; the others must be in range.
void narrow(DType dtype, const float* from, void* to, Count count, float factor = 1);

}  // namespace ridgebench::cpu
