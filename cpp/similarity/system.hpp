// The linear system of kernel ridge regression, solved within the kernel matrix's own memory.
#pragma once

#include "core/vector.hpp"

namespace gramian {

// Overwrites B with (K + diag(ridge))⁻¹B, reading the upper triangle of a row-major K and
// destroying it. K may be indefinite. Returns false, with B undefined, if the solution is so large
// that rounding would show in its predictions. Throws std::invalid_argument if K is not finite.
bool solve_kernel_system(Matrix<double> k, Values ridge, Matrix<double> b);

}  // namespace gramian
