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

struct LsqrResult {
  Index steps;
  bool converged;
};

// Adds to x the shortest minimizer of ‖A d - b‖ (Paige and Saunders). Stops when ‖Aᵀr‖ is below
// tolerance ‖A‖ ‖r‖, or ‖r‖ below `floor`.
LsqrResult lsqr(Product a, Product transposed, Vector b, double tolerance, double floor,
                Index most_steps, std::span<double> x);

}  // namespace gramian
