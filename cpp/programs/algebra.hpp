// Shorthand for whole vectors.
#pragma once

#include "blas/gemv.hpp"
#include "blas/trsm.hpp"
#include "blas/vector.hpp"
#include "programs/program.hpp"

namespace gramian::programs {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline double largest(Values x) { return max_abs(x.data(), std::ssize(x)); }
inline double inner(Values x, Values y) { return dot(x.data(), y.data(), std::ssize(x)); }
// Σ |x y|, which sets the rounding error of an inner product.
inline double magnitude(const double* x, Values y) {
  double sum = 0;
  for (const double entry : y) sum += std::abs(*x++ * entry);
  return sum;
}
inline void add(Vector& y, Values x, double factor = 1) {
  add_scaled(y.data(), x.data(), std::ssize(x), factor);
}

inline void apply(double* y, Update update, View a, const double* x) {
  if (!a.empty()) return gemv(column_view(y, a.rows), update, a, column_view(x, a.cols));
  if (update == Update::assign) std::fill_n(y, a.rows, 0.0);
}

inline void substitute(Triangle<double> t, double* x) {
  if (t.size() > 0) solve(t, column_view(x, t.size()));
}

}  // namespace gramian::programs
