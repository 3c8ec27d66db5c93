#include "solve/residual.hpp"

#include "blas/rows.hpp"
#include "factor/condition.hpp"

namespace gramian {
namespace {

// One row's products with `Count` columns of X, and the sums of their magnitudes.
template <Real T, int Count>
GRAMIAN_INLINE void products(const T* row, ConstMatrix<T> x, T (&dots)[4], T (&sizes)[4]) {
  Vec<T> dot[4], size[4];
  GRAMIAN_UNROLL
  for (int k = 0; k < 4; ++k) dot[k] = size[k] = Vec<T>(0);
  for_each_vector<T>(0, x.rows, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
    const Vec<T> entries = lanes.load(row + j);
    GRAMIAN_UNROLL
    for (int k = 0; k < Count; ++k) {
      const Vec<T> product = entries * lanes.load(x.data + k * x.col_stride + j);
      dot[k] += product;
      size[k] += xsimd::abs(product);
    }
  });
  store_sums(dots, dot[0], dot[1], dot[2], dot[3]);
  store_sums(sizes, size[0], size[1], size[2], size[3]);
}

}  // namespace

template <Real T>
T backward_error(AnyMatrix a, ConstMatrix<T> x, ConstMatrix<T> b, Matrix<T> r, Matrix<T> sizes) {
  const Scratch<T> errors(a.rows, 0);
  visit_rows_in_parallel<T>(a, [&](Index i, const T* row) {
    for (Index first = 0; first < x.cols; first += 4) {
      const Index count = std::min<Index>(4, x.cols - first);
      T dots[4], sums[4];
      with_constant<4>(
          count, [&]<int Count>() { products<T, Count>(row, x.cols_from(first), dots, sums); });
      for (Index k = 0; k < count; ++k) {
        const T residual = r(i, first + k) = b(i, first + k) - dots[k];
        const T size = sums[k] + std::abs(b(i, first + k));
        if (sizes.data) sizes(i, first + k) = size;
        const T error = residual == 0 ? 0 : std::abs(residual) / size;
        errors[i] =
            std::isnan(error) ? std::numeric_limits<T>::infinity() : std::max(errors[i], error);
      }
    }
  });
  return max_abs(errors.data(), a.rows);
}

template <Real T>
T reciprocal_condition(AnyMatrix a, const Solver<T>& solver) {
  if (a.rows == 0) return 1;
  const Scratch<T> sums(a.cols);
  visit_rows_in_parallel<T>(a.transposed(),
                            [&](Index j, const T* column) { sums[j] = sum_abs(column, a.rows); });
  const T norm = max_abs(sums.data(), a.cols);
  return 1 / estimate_norm<T>(a.rows, [&](Matrix<T> x, Transpose transpose) {
           scale(x.data, x.rows, norm);
           solver.solve(x, transpose);
         });
}

// The bound is LAPACK's: ‖ |A⁻¹| w ‖∞ / ‖x‖∞, where w is |r| and what rounding may hide of it.
// One estimate serves all the columns, with the largest of their w.
template <Real T>
Accuracy polish(AnyMatrix a, const Solver<T>& solver, AnyMatrix b, Matrix<T> x) {
  const Index n = x.rows, k = x.cols;
  const ScratchMatrix<T> work(n, 4 * k, Order::column_major);
  const Matrix<T> y = work.left(k), sides = work.col_range(k, 2 * k),
                  r = work.col_range(2 * k, 3 * k), sizes = work.cols_from(3 * k);
  copy(x, y);
  copy(b, sides);
  T error = backward_error<T>(a, y, sides, r, sizes);
  for (int step = 0; step < 4 && error > kEpsilon<T>; ++step) {
    solver.solve(r, Transpose::no);
    for (Index j = 0; j < k; ++j) add_scaled(y.at(0, j), r.at(0, j), n, T{1});
    const bool better = backward_error<T>(a, y, sides, r) < error / 2;
    better ? copy(y, x) : copy(x, y);
    error = backward_error<T>(a, y, sides, r, sizes);
    if (!better) break;
  }

  const Scratch<T> w(n, 0);
  for (Index j = 0; j < k; ++j) {
    const T length = max_abs(y.at(0, j), n);
    for (Index i = 0; i < n && length > 0; ++i) {
      w[i] =
          std::max(w[i], (std::abs(r(i, j)) + T(n + 1) * kEpsilon<T> / 2 * sizes(i, j)) / length);
    }
  }
  const T bound = n == 0 ? 0 : estimate_norm<T>(n, [&](Matrix<T> v, Transpose transpose) {
    if (transpose == Transpose::yes) scale_rows(v, w.data());
    solver.solve(v, transpose == Transpose::yes ? Transpose::no : Transpose::yes);
    if (transpose == Transpose::no) scale_rows(v, w.data());
  });
  return {error, reciprocal_condition(a, solver), std::isfinite(error) ? bound : error};
}

#define GRAMIAN_INSTANTIATE(T)                                                                \
  template T backward_error(AnyMatrix, ConstMatrix<T>, ConstMatrix<T>, Matrix<T>, Matrix<T>); \
  template T reciprocal_condition(AnyMatrix, const Solver<T>&);                               \
  template Accuracy polish(AnyMatrix, const Solver<T>&, AnyMatrix, Matrix<T>);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
