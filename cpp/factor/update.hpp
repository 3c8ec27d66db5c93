// Rank-one changes to A = UᵀU in O(n²), by plane rotations. U is upper triangular with contiguous
// rows, and `v` is destroyed.
#pragma once

#include "core/matrix.hpp"

namespace gramian {

// A + v vᵀ. The diagonal of U comes out non-negative.
template <Real T>
void update_cholesky(Matrix<T> u, T* v);

// A - v vᵀ. Returns false, with U untouched, if that is not positive definite.
template <Real T>
bool downdate_cholesky(Matrix<T> u, T* v);

}  // namespace gramian
