// The linear algebra of one iteration, for methods whose loop and objective are the caller's.
#pragma once

#include "core/function_ref.hpp"
#include "core/vector.hpp"

namespace gramian {

struct Bounds {
  const double *lower, *upper;
};

double inner_product(Values a, const double* b);
double euclidean_length(Values a);
// NaN if any entry is not finite.
double largest_entry(Values a);

// Writes x + step direction.
void move_along(Values x, const double* direction, double step, double* to);
// The same, but an entry that passes its bound, or is within rounding of it, gets that bound.
void move_along(Values x, const double* direction, double step, Bounds bounds, double* to);

// Writes the gradient with zeros where a bound holds x back.
void free_gradient(Values x, const double* gradient, Bounds bounds, double* to);

// Raises `peaks` to the sizes of the entries, and returns the largest ratio of a size to its peak.
double raise_peaks(Values gradient, double* peaks);

// BFGS's update of a row-major inverse Hessian. With `weight` 0 in place of 1, the same for the
// part of it that comes from the first guess.
void update_inverse(Matrix<double> inverse, const double* step, const double* change,
                    double weight);

// Solves (H + shift D) step = -gradient, where D is like |diag H|. Returns the shift: zero if H is
// positive definite, NaN if it is not finite, and otherwise enough, sought from `last_shift` on.
double newton_step(ConstMatrix<double> hessian, const double* gradient, double last_shift,
                   double* step);

// Steihaug's conjugate gradients on g's + s'Hs / 2. They stop at `radius`, at negative curvature,
// or when the residual is `accuracy` of g. Returns the model's change, or NaN if a product has one.
double truncated_cg(FunctionRef<void(const double* v, double* product)> hessian, Values gradient,
                    double radius, double accuracy, double* step);

}  // namespace gramian
