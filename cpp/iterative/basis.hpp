// Long vectors, and orthonormal bases whose vectors are contiguous rows.
#pragma once

#include "iterative/operator.hpp"

namespace gramian {

double long_dot(const double* x, const double* y, Index n);
double long_norm(const double* x, Index n);

// Entries in (-1, 1) that depend on the seed and the position alone. Rows must be contiguous.
void fill_random(Matrix<double> a, std::uint64_t seed);

// Makes w a unit vector that is orthogonal to the basis, and returns the length that it had once
// orthogonal, or 0 if nothing was left. `prepare` may first change each range of w, in the same
// pass. Throws NotFinite.
double orthonormalize(ConstMatrix<double> basis, double* w, FunctionRef<void(Range)> prepare);
inline double orthonormalize(ConstMatrix<double> basis, double* w) {
  return orthonormalize(basis, w, [](Range) {});
}

// A unit vector that is orthogonal to the basis, which must leave room for one.
void random_direction(ConstMatrix<double> basis, double* w, std::uint64_t seed);

// One step of Lanczos's recurrence: next = (A v - alpha v - last_beta previous) / beta, made
// orthogonal to the basis too.
struct Recurrence {
  double alpha, beta;
};
Recurrence lanczos_step(LinearOperator& a, ConstMatrix<double> basis, const double* previous,
                        double last_beta, const double* v, double* next);

// Overwrites the first rows of the basis with `weights` times it.
void recombine(Matrix<double> basis, ConstMatrix<double> weights);

}  // namespace gramian
