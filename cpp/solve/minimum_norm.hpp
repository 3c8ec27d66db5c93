#pragma once

#include <cmath>

#include "core/matrix.hpp"

namespace gramian {

// An estimate of the 2-norm condition number of a triangle once column j is divided by norms[j].
double scaled_condition(ConstMatrix<double> r, std::span<const double> norms);

// The estimate can be low, and unit columns can have a 2-norm of up to √n.
inline bool has_plainly_full_rank(double condition, Index n, double cutoff) {
  return 10 * std::sqrt(double(n)) * condition * cutoff < 1;
}

// Writes the X of least norm among those that minimize ‖MX - C‖, and returns the rank: the number
// of singular values above `cutoff` times the largest, once column j is divided by norms[j].
// A column whose norm is given as zero is left out.
Index solve_minimum_norm(ConstMatrix<double> m, ConstMatrix<double> c,
                         std::span<const double> norms, double cutoff, Matrix<double> x);

}  // namespace gramian
