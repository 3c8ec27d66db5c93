// A = Q B Pᵀ with B upper bidiagonal, by Householder reflections from both sides.
#pragma once

#include "spectral/padded.hpp"

namespace gramian {

// For a matrix that is not wide. As in LAPACK, Q's vectors are left below the diagonal and P's to
// the right of the superdiagonal.
template <Real T>
void reduce_to_bidiagonal(const PaddedMatrix<T>& a, double* diagonal, double* superdiagonal,
                          T* left_taus, T* right_taus);

}  // namespace gramian
