// Solvers that know a matrix only by its products.
#pragma once

#include "core/function_ref.hpp"
#include "core/vector.hpp"

namespace gramian {

// Writes the product of some matrix with `x` to `y`.
using Product = FunctionRef<void(const double* x, double* y)>;

// Conjugate gradients from zero for A x = b, where A is positive semidefinite and `precondition`
// applies an approximation of its inverse. Stops when a step adds less than `tolerance` / steps to
// the decrease of the quadratic, a rule that no choice of units affects (Nash). Returns the steps.
Index conjugate_gradients(Product a, Product precondition, Values b, double tolerance,
                          Index most_steps, double* x);

// u ← A v - keep u, and then image ← Aᵀ u: the step of Golub and Kahan, which can read A just once.
using BidiagonalStep = FunctionRef<void(const double* v, double keep, double* u, double* image)>;

// Estimates after some steps of LSQR.
struct LsqrState {
  Index steps;
  double residual;  // ‖r‖
  double gradient;  // ‖Aᵀr‖ / ‖r‖
  double size;      // ‖A‖
};

// Adds to x the shortest minimizer of ‖A d - b‖ (Paige and Saunders), as far as it has come when
// `is_done` first holds.
void lsqr(BidiagonalStep step, Vector b, FunctionRef<bool(const LsqrState&)> is_done,
          std::span<double> x);

}  // namespace gramian
