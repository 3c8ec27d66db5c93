// A = Q T Qᵀ for a symmetric A, by Householder reflections.
#pragma once

#include "spectral/padded.hpp"

namespace gramian {

// Reads the upper triangle. Row k keeps the vector of reflection k, from column k + 1 on.
template <Real T>
void reduce_to_tridiagonal(const PaddedMatrix<T>& a, double* diagonal, double* offdiagonal,
                           T* taus);

}  // namespace gramian
