// Solvers that know a matrix only by its products.
#pragma once

#include "iterative/operator.hpp"

namespace gramian {

struct CgState {
  Index steps = 0;
  double residual = 0;  // ‖b - A x‖, by recurrence
  double gain = 0;      // how far the last step lowered the quadratic, in some fixed unit
};

struct CgRule {
  FunctionRef<bool(const CgState&)> is_done;
  bool needs_definite = false;  // stop at a direction of negative curvature
  bool reads_x = false;         // otherwise x lags while `is_done` runs, which saves a pass
};

// Conjugate gradients for a symmetric A: adds to x the solution of A d = r, as far as it has come
// when the rule first holds or no step is possible. `inverse` approximates that of A, or is null.
CgState conjugate_gradients(LinearOperator& a, LinearOperator* inverse, Vector r,
                            const CgRule& rule, double* x);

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
  double residual;       // ‖r‖
  double gradient;       // ‖Aᵀr‖ / ‖r‖
  double size;           // ‖A‖
  double frobenius = 0;  // ‖A‖ and the next ‖A⁺‖, in that norm, on the space explored
  double inverse_size = 0;
  double length = 0;  // ‖d‖
};

// Adds to x the shortest minimizer of ‖A d - b‖² + ‖damp d‖² (Paige and Saunders), as far as it has
// come when `is_done` first holds. Unless null, `variances` gains an estimate of the diagonal of
// (AᵀA + damp²)⁻¹.
void lsqr(BidiagonalStep step, Vector b, FunctionRef<bool(const LsqrState&)> is_done,
          std::span<double> x, double damp = 0, double* variances = nullptr);

}  // namespace gramian
