// Eigenvalues of a tridiagonal matrix and singular values of a bidiagonal one, by divide and
// conquer.
//
// The values replace `d`, in no order, and the vectors are the rows of the bases. `e` has the
// length of `d`, and entries must be safe to square. With `is_graded`, the QR algorithm goes first.
#pragma once

#include "core/vector.hpp"
#include "spectral/qr_iteration.hpp"

namespace gramian {

// Square, with contiguous rows. Fresh memory is slow, so the caller lends some of the same shape.
template <Real T>
struct Basis {
  Matrix<T> rows, spare;
};

// Only the vectors whose values are `wanted`, counting from the smallest, come out right.
template <Real T>
void tridiagonal_eigenvectors(std::span<double> d, const double* e, Basis<T> basis, Range wanted,
                              bool is_graded, Index patience = kPatience);
void tridiagonal_eigenvalues(std::span<double> d, const double* e, bool is_graded);

template <Real T>
void bidiagonal_singular_vectors(std::span<double> d, const double* e, Basis<T> left,
                                 Basis<T> right, bool is_graded, Index patience = kPatience);
// Accurate only beside the largest.
void bidiagonal_singular_values(std::span<double> d, const double* e);

}  // namespace gramian
