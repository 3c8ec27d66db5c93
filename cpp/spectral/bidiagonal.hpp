#pragma once

#include "core/matrix.hpp"

namespace gramian {

// The diagonal and superdiagonal of an upper bidiagonal matrix with the same singular values as
// the square, row-major `a`, whose largest entry must be near 1. `a` is destroyed.
void reduce_to_bidiagonal(Matrix<double> a, double* diagonal, double* superdiagonal);

// The singular values of that bidiagonal matrix, largest first.
void bidiagonal_singular_values(std::span<const double> diagonal, const double* superdiagonal,
                                double* values);

}  // namespace gramian
