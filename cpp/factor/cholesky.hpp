// A = L Lᵀ, for a symmetric positive definite A.
#pragma once

#include "blas/trsm.hpp"
#include "core/status.hpp"

namespace gramian {

// Overwrites the lower triangle of `a` with L, and leaves the other as it is. Stops at a pivot
// that is not positive. NaN passes, and shows in the factor.
template <Real T>
Status factor_cholesky(Matrix<T> a);

// Overwrites B with A⁻¹B.
template <Real T>
void solve_cholesky(ConstMatrix<T> l, Matrix<T> b) {
  solve(lower(l), b);
  solve(lower(l).transposed(), b);
}

// Writes A⁻¹, exactly symmetric, to a row-major matrix.
template <Real T>
void invert_cholesky(ConstMatrix<T> l, Matrix<T> inverse);

}  // namespace gramian
