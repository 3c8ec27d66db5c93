#include "factor/condition.hpp"

#include "blas/rows.hpp"
#include "blas/vector.hpp"
#include "core/random.hpp"

namespace gramian {

template <Real T>
T estimate_norm(Index n, Operator<T> m) {
  const Scratch<T> x(n, T(1) / T(n));
  const auto image_norm = [&] {
    m(x.column(), Transpose::no);
    const T sum = sum_abs(x.data(), n);
    return std::isnan(sum) ? std::numeric_limits<T>::infinity() : sum;
  };

  // Climb from corner to corner of the unit ball, along the gradient.
  T estimate = image_norm();
  for (Index step = 0, corner = -1; step < 4; ++step) {
    for (T& entry : x) entry = std::copysign(T{1}, entry);
    m(x.column(), Transpose::yes);
    const Index steepest = argmax_abs(x.data(), n);
    if (steepest == std::exchange(corner, steepest)) break;
    fill(x.column(), 0);
    x[corner] = 1;
    const T value = image_norm();
    if (value <= estimate) break;
    estimate = value;
  }

  // The climb can stall on a matrix with much structure, which this vector lacks.
  for (Index i = 0; i < n; ++i) x[i] = probe_entry<T>(i);
  const T length = sum_abs(x.data(), n);
  return std::max(estimate, image_norm() / length);
}

template <Real T>
Equilibration<T>::Equilibration(AnyMatrix a, First first) : rows(a.rows), cols(a.cols, 1) {
  const Index n = a.cols;
  const Scratch<T> largest(n, 0), sums(n, 0), scaled(n);
  const auto measure_columns = [&](const T* row) {
    for (Index j = 0; j < n; ++j) {
      largest[j] = std::max(largest[j], std::abs(row[j]));
      sums[j] += std::abs(row[j]);
    }
  };
  const auto scale_columns = [&] {
    for (Index j = 0; j < n; ++j) {
      const T factor = unit_scale(std::exchange(largest[j], 0));
      cols[j] *= factor;
      sums[j] *= factor;
    }
  };

  if (first == First::cols) {
    visit_rows<T>(a, 0, a.rows, [&](Index, const T* row) { measure_columns(row); });
    scale_columns();
    fill(sums.column(), 0);
  }
  visit_rows<T>(a, 0, a.rows, [&](Index i, const T* row) {
    for (Index j = 0; j < n; ++j) scaled[j] = row[j] * cols[j];
    rows[i] = unit_scale(max_abs(scaled.data(), n));
    scale(scaled.data(), n, rows[i]);
    measure_columns(scaled.data());
  });
  scale_columns();
  norm = max_abs(sums.data(), n);
}

template <Real T>
T scaled_rcond(AnyMatrix a, Operator<T> inverse) {
  using First = typename Equilibration<T>::First;
  T best = 0;
  for (const First first : {First::rows, First::cols}) {
    const Equilibration<T> scales(a, first);
    const T inverse_norm = estimate_norm<T>(a.rows, [&](Matrix<T> x, Transpose transpose) {
      const bool plain = transpose == Transpose::no;
      for (Index i = 0; i < x.rows; ++i) x(i, 0) /= (plain ? scales.rows : scales.cols)[i];
      inverse(x, transpose);
      for (Index i = 0; i < x.rows; ++i) x(i, 0) /= (plain ? scales.cols : scales.rows)[i];
    });
    best = std::max(best, 1 / inverse_norm / scales.norm);
    if (best >= kEpsilon<T>) break;
  }
  return best;
}

template <Real T>
T smallest_singular_value(Triangle<T> t, std::span<T> vector) {
  const Index n = t.size();
  for (Index i = 0; i < n; ++i) vector[i] = probe_entry<T>(i);
  T growth = 1;
  for (int step = 0; step < 4; ++step) {
    solve(t, column_view(vector.data(), n), step % 2 ? Transpose::no : Transpose::yes);
    growth = norm(vector.data(), n);
    if (!(growth <= kLargest<T>)) return 0;
    scale(vector.data(), n, 1 / growth);
  }
  return 1 / growth;
}

#define GRAMIAN_INSTANTIATE(T)                     \
  template struct Equilibration<T>;                \
  template T estimate_norm(Index, Operator<T>);    \
  template T scaled_rcond(AnyMatrix, Operator<T>); \
  template T smallest_singular_value(Triangle<T>, std::span<T>);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
