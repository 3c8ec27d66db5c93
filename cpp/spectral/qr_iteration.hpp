// The implicit QR algorithm, for small matrices and graded ones: where entries shrink down the
// diagonal, it finds small values as accurately as large ones.
//
// The values replace `d`, in no order, and `e` is destroyed. Rotations are applied to the rows of
// the bases. Both return false after `patience` sweeps for each value.
#pragma once

#include "core/matrix.hpp"

namespace gramian {

inline constexpr Index kPatience = 30;

template <Real T>
bool iterate_tridiagonal(std::span<double> d, double* e, Matrix<T> basis, Index patience);

// If `right` has a row to spare, the matrix has a column to spare, and that row gets its null
// vector.
template <Real T>
bool iterate_bidiagonal(std::span<double> d, double* e, Matrix<T> left, Matrix<T> right,
                        Index patience);

}  // namespace gramian
