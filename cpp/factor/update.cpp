#include "factor/update.hpp"

#include "blas/trsm.hpp"
#include "blas/vector.hpp"
#include "core/workspace.hpp"

namespace gramian {
namespace {

// (x, y) <- (c x + s y, c y - s x)
template <Real T>
void rotate(T* x, T* y, Index n, T c, T s) {
  for_each_vector<T>(0, n, [&](Index i, auto lanes) {
    const Vec<T> first = lanes.load(x + i), second = lanes.load(y + i);
    lanes.store(x + i, mul_add(Vec<T>(s), second, first * c));
    lanes.store(y + i, neg_mul_add(Vec<T>(s), first, second * c));
  });
}

}  // namespace

template <Real T>
void update_cholesky(Matrix<T> u, T* v) {
  for (Index j = 0; j < u.rows; ++j) {
    const T length = std::hypot(u(j, j), v[j]);
    if (length == 0) continue;
    rotate(u.at(j, j) + 1, v + j + 1, u.cols - j - 1, u(j, j) / length, v[j] / length);
    u(j, j) = length;
  }
}

// With Uᵀp = v, the result is positive definite exactly if ‖p‖ < 1. The rotations that turn
// (p, √(1 - ‖p‖²)) into the last unit vector then turn (U, 0) into the new factor and v (Saunders).
template <Real T>
bool downdate_cholesky(Matrix<T> u, T* v) {
  const Index n = u.rows;
  solve(upper(u).transposed(), column_view(v, n));
  const T size = norm(v, n);
  if (!(size < 1)) return false;

  const Scratch<T> removed(n, 0);
  T last = std::sqrt((1 - size) * (1 + size));
  for (Index j = n - 1; j >= 0; --j) {
    const T length = std::hypot(last, v[j]);
    rotate(&removed[j], u.at(j, j), n - j, last / length, v[j] / length);
    last = length;
  }
  return true;
}

template void update_cholesky(Matrix<float>, float*);
template void update_cholesky(Matrix<double>, double*);
template bool downdate_cholesky(Matrix<float>, float*);
template bool downdate_cholesky(Matrix<double>, double*);

}  // namespace gramian
