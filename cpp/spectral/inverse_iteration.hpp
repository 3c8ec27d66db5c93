#pragma once

#include "core/vector.hpp"

namespace gramian {

// Eigenvectors of a tridiagonal matrix for a few of its eigenvalues, one to a row, in O(n) memory
// each. Returns false if a vector's residual stays large, as it can within a tight cluster.
bool find_by_inverse_iteration(Values d, const double* e, Values values, Matrix<double> vectors);

}  // namespace gramian
