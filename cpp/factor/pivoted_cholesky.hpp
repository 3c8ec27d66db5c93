// A[order][:, order] = UᵀU for a positive semidefinite A, taking the largest pivot at each step.
#pragma once

#include "core/matrix.hpp"

namespace gramian {

// Reads the upper triangle of a row-major `a`, and stops when no pivot is above `tolerance`.
// Returns the rank; that many rows of the triangle then hold U, and the rest of it holds the Schur
// complement that is left over.
template <Real T>
Index factor_pivoted_cholesky(Matrix<T> a, T tolerance, std::span<Index> order);

}  // namespace gramian
