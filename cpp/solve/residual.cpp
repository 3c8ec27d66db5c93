#include "solve/residual.hpp"

#include "blas/rows.hpp"
#include "core/random.hpp"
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
    prefetch(row + j + 4096 / sizeof(T));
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

// A solution, its right-hand side and its residual, with contiguous columns.
template <Real T>
struct Trial {
  Trial(AnyMatrix solution, AnyMatrix sides)
      : x(sides.rows, sides.cols, Order::column_major),
        b(x.rows, x.cols, Order::column_major),
        r(x.rows, x.cols, Order::column_major) {
    copy<T>(solution, x);
    copy<T>(sides, b);
  }
  T measure(AnyMatrix a, Matrix<T> sizes = {}) const {
    return backward_error<T>(a, x, b, r, sizes);
  }

  ScratchMatrix<T> x, b, r;
};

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
        const T size = sums[k] + std::abs(b(i, first + k));
        const T residual = r(i, first + k) = b(i, first + k) - dots[k];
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

template <Real T>
T probe_error(AnyMatrix a, const Solver<T>& solver, std::span<const T> row_norms) {
  const Scratch<T> b(a.rows), x(a.rows);
  for (Index i = 0; i < a.rows; ++i) x[i] = b[i] = probe_entry<T>(i) * row_norms[i];
  solver.solve(x.column(), Transpose::no);
  return backward_error<T>(a, x.column(), b.column(), b.column());
}

template <Real T>
void refine(AnyMatrix a, const Solver<T>& solver, AnyMatrix b, Matrix<T> x) {
  constexpr Index kBlock = 32;
  for (Index first = 0; first < x.cols; first += kBlock) {
    const Matrix<T> best = x.col_range(first, std::min(first + kBlock, x.cols));
    const Trial<T> trial(best, b.block(0, first, b.rows, best.cols));
    T error = trial.measure(a);
    for (int step = 0; step < 5 && error > kEpsilon<T>; ++step) {
      solver.solve(trial.r, Transpose::no);
      for (Index j = 0; j < best.cols; ++j)
        add_scaled(trial.x.at(0, j), trial.r.at(0, j), x.rows, T{1});
      const T last = std::exchange(error, trial.measure(a));
      if (error < last) copy(trial.x.view(), best);
      if (!(error < last / 2)) break;
    }
  }
}

// The bound is LAPACK's: ‖ |A⁻¹| w ‖∞ / ‖x‖∞, where w is |r| and what rounding may hide of it.
// One estimate serves all the columns, with the largest of their w.
template <Real T>
Accuracy assess(AnyMatrix a, const Solver<T>& solver, AnyMatrix b, ConstMatrix<T> x) {
  const Index n = x.rows, k = x.cols;
  const Trial<T> trial(x, b);
  const ScratchMatrix<T> sizes(n, k, Order::column_major);
  const T error = trial.measure(a, sizes);
  const Scratch<T> w(n, 0);
  for (Index j = 0; j < k; ++j) {
    const T length = max_abs(trial.x.at(0, j), n);
    for (Index i = 0; i < n && length > 0; ++i) {
      w[i] = std::max(
          w[i], (std::abs(trial.r(i, j)) + T(n + 1) * kEpsilon<T> / 2 * sizes(i, j)) / length);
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
  template T probe_error(AnyMatrix, const Solver<T>&, std::span<const T>);                    \
  template void refine(AnyMatrix, const Solver<T>&, AnyMatrix, Matrix<T>);                    \
  template Accuracy assess(AnyMatrix, const Solver<T>&, AnyMatrix, ConstMatrix<T>);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
