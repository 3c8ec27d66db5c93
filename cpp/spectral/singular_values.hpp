#pragma once

#include "core/matrix.hpp"

namespace gramian {

// The singular values of a finite square matrix, largest first. Its rows must be contiguous, and
// it is destroyed.
void singular_values(Matrix<double> a, double* values);

}  // namespace gramian
