// min ‖AX - B‖, and among the minimizers the one of least norm. Always in float64.
#pragma once

#include <optional>

#include "core/any_matrix.hpp"
#include "solve/verdict.hpp"

namespace gramian {

struct LeastSquares {
  Matrix<double> x;
  double* squared_residuals;  // per column of B; meaningful if the rank is n and m > n
  double* singular_values;    // of A as given
  Index rank = 0;
};

// Without `rcond`, the rank is that of A with unit columns. With it, the rank counts the singular
// values above rcond times the largest, and if any is cut off, X is left to a truncated SVD.
struct Cutoff {
  std::optional<double> rcond;
  double least = 0;  // a floor for the default cutoff, for data that is coarser than float64
};

Verdict solve_least_squares(AnyMatrix a, AnyMatrix b, Cutoff cutoff, LeastSquares& result);

}  // namespace gramian
