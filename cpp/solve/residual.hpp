// How good a solution is.
#pragma once

#include "solve/solver.hpp"

namespace gramian {

// Writes R = B - AX, and returns the largest |R| / (|A||X| + |B|): the smallest relative change
// to the entries of A and B that makes X exact (Oettli and Prager). NaN counts as infinite. X is
// column-major. `sizes`, if given, gets the denominators.
template <Real T>
T backward_error(AnyMatrix a, ConstMatrix<T> x, ConstMatrix<T> b, Matrix<T> r,
                 Matrix<T> sizes = {});

// The backward error of the screen's probe, for rows of these norms.
template <Real T>
T probe_error(AnyMatrix a, const Solver<T>& solver, std::span<const T> row_norms);

// Improves a solution X until its backward error stops shrinking. Working precision is enough to
// make up for a poor order of pivots (Skeel).
template <Real T>
void refine(AnyMatrix a, const Solver<T>& solver, AnyMatrix b, Matrix<T> x);

struct Accuracy {
  double backward_error;
  double rcond;                // in the 1-norm, of A as given
  double forward_error_bound;  // on ‖x - exact‖∞ / ‖x‖∞, for the worst column
};

template <Real T>
Accuracy assess(AnyMatrix a, const Solver<T>& solver, AnyMatrix b, ConstMatrix<T> x);

template <Real T>
T reciprocal_condition(AnyMatrix a, const Solver<T>& solver);

}  // namespace gramian
