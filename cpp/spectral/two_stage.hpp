// The reductions in two stages, for a large matrix whose vectors are not wanted. Matrix products
// take it to a band, and the band, which fits in the cache, is then narrowed. No pass over the
// whole matrix is made for a single column.
#pragma once

#include "core/matrix.hpp"

namespace gramian {

// Both destroy `a`, which has contiguous rows and entries of about unit size.

// Reads the upper triangle.
template <Real T>
void tridiagonalize_by_band(Matrix<T> a, double* diagonal, double* offdiagonal);

// For a matrix that is not wide.
template <Real T>
void bidiagonalize_by_band(Matrix<T> a, double* diagonal, double* superdiagonal);

}  // namespace gramian
