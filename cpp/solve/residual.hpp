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

struct Accuracy {
  double backward_error;
  double rcond;                // in the 1-norm, of A as given
  double forward_error_bound;  // on ‖x - exact‖∞ / ‖x‖∞, for the worst column
};

// Refines X until its backward error stops shrinking, and says how good it then is.
template <Real T>
Accuracy polish(AnyMatrix a, const Solver<T>& solver, AnyMatrix b, Matrix<T> x);

template <Real T>
T reciprocal_condition(AnyMatrix a, const Solver<T>& solver);

}  // namespace gramian
