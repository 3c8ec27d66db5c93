// min ‖Ax - b‖ subject to lower ≤ x ≤ upper.
#pragma once

#include "core/any_matrix.hpp"
#include "programs/program.hpp"

namespace gramian::programs {

struct BoundedFit {
  bool finite = true, converged = false;
  Index iterations = 0;
  double residual_norm = 0;
};

// Empty bounds mean x ≥ 0.
BoundedFit fit_within_bounds(AnyMatrix a, AnyMatrix b, Values lower, Values upper,
                             Index most_iterations, double* x);

// The problem once b and each column have a norm near 1.
struct BoundedSquares {
  View columns;  // of A, as rows
  const double *b, *lower, *upper;

  void residual(const double* x, double* r) const;
  // Whether x[j] has room to move the way of `pull`.
  bool yields(Index j, double x, double pull) const {
    return pull > 0 ? x < upper[j] : x > lower[j];
  }
};

// Lawson and Hanson's method, from a feasible x. Adds its iterations to those of `fit`.
void solve_by_active_set(const BoundedSquares& problem, Index most_iterations, double* x,
                         BoundedFit& fit);

}  // namespace gramian::programs
