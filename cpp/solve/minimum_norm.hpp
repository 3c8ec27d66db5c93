#pragma once

#include "core/matrix.hpp"

namespace gramian {

// Writes the X of least norm among those that minimize ‖MX - C‖, and returns the rank: the number
// of singular values above `cutoff` times the largest, once column j is divided by norms[j].
// A column whose norm is given as zero is left out.
Index solve_minimum_norm(ConstMatrix<double> m, ConstMatrix<double> c,
                         std::span<const double> norms, double cutoff, Matrix<double> x);

}  // namespace gramian
