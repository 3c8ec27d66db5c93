#include "spectral/singular_values.hpp"

#include "blas/vector.hpp"
#include "core/workspace.hpp"
#include "spectral/bidiagonal.hpp"

namespace gramian {

void singular_values(Matrix<double> a, double* values) {
  const Index n = a.rows;
  if (n == 0) return;
  double largest = 0;
  for (Index i = 0; i < n; ++i) largest = std::max(largest, max_abs(a.at(i, 0), n));
  const double factor = unit_scale(largest);
  for (Index i = 0; i < n; ++i) scale(a.at(i, 0), n, factor);

  const Scratch<double> diagonal(n), superdiagonal(n);
  reduce_to_bidiagonal(a, diagonal.data(), superdiagonal.data());
  bidiagonal_singular_values(diagonal, superdiagonal.data(), values);
  scale(values, n, 1 / factor);
}

}  // namespace gramian
