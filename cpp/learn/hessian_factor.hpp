// Cholesky factors of Gram matrices and Hessians, which may be singular, or only seem so.
#pragma once

#include "iterative/krylov.hpp"

namespace gramian {

// Factors a symmetric matrix, and returns the condition that it has with a unit diagonal.
double factor_and_estimate(Matrix<double> a);

// Overwrites a symmetric semidefinite matrix, given as its lower triangle, with the Cholesky factor
// of that plus a hair on the diagonal, which makes it definite.
void factor_damped(Matrix<double> a);

// Columns that differ by less than this share of their size are taken to be equal.
inline constexpr double kColumnNoise = 1e-12;

struct ThinDirections {
  Index measured = 0, real = 0;
};

// The same, seeing through the matrix's own rounding. Forming ZᵀZ squares the difference between
// two near twins, such as a start and an end time, and loses it. So the few directions in which the
// matrix is thin are measured again by `exact`, which multiplies by Z and Zᵀ in turn.
ThinDirections factor_resolved(Matrix<double> a, Product exact, double noise = kColumnNoise);

}  // namespace gramian
