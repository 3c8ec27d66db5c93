#pragma once

#include "core/any_matrix.hpp"

namespace gramian {

// Overwrites B with A⁻¹B by factoring in float32 and refining in float64, to a componentwise
// backward error that float64 elimination does not beat. Returns false, with B untouched, where
// that would not pay or does not work; it never decides that a matrix is singular.
bool try_mixed_precision(AnyMatrix a, Matrix<double> b);

}  // namespace gramian
