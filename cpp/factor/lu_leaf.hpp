// LU of a few columns. They are copied so that each is contiguous, and factored in Crout's order:
// one pass per column divides the last one by its pivot, updates this one and finds its largest
// entry. A pivot row moves out and leaves zeros behind, so the passes need no masks.
#pragma once

#include "blas/vector.hpp"
#include "core/status.hpp"
#include "factor/padded_columns.hpp"
#include "simd/tuning.hpp"

namespace gramian::lu_leaf {

// Finishes column J - 1 and updates column J. Returns the largest magnitude in the latter.
template <Real T, int J, Index Width>
GRAMIAN_INLINE T advance(Matrix<T> columns, const T (&head)[Width][Width], T divisor) {
  Vec<T> u[J], largest(0);
  GRAMIAN_UNROLL
  for (int k = 0; k < J; ++k) u[k] = Vec<T>(head[k][J]);
  const Index stride = columns.col_stride;
  for (T *row = columns.data, *end = row + columns.rows; row < end; row += kLanes<T>) {
    const Vec<T> newest = load(row + (J - 1) * stride) / divisor;
    Vec<T> x = load(row + J * stride);
    GRAMIAN_UNROLL
    for (int k = 0; k < J - 1; ++k) x = neg_mul_add(load(row + k * stride), u[k], x);
    x = neg_mul_add(newest, u[J - 1], x);
    store(row + (J - 1) * stride, newest);
    store(row + J * stride, x);
    largest = xsimd::max(largest, xsimd::abs(x));
  }
  return xsimd::reduce_max(largest);
}

template <Real T>
Status factor(Matrix<T> a, std::span<Index> swaps) {
  constexpr Index kWidth = tuning::kLuLeaf<T>;
  const PaddedColumns<T> padded(a);
  const Matrix<T> columns = padded;
  alignas(kCacheLine) T head[kWidth][kWidth] = {}, u[kWidth][kWidth];
  Status status;
  T divisor = 1;

  for (Index j = 0; j < a.cols; ++j) {
    T largest = 0;
    if (j == 0) {
      largest = max_abs(columns.data, columns.rows);
    } else {
      with_constant<kWidth - 1>(
          j, [&]<int J>() GRAMIAN_INLINE_LAMBDA { largest = advance<T, J>(columns, u, divisor); });
    }
    const Index pivot = swaps[j] =
        std::clamp(find_magnitude(columns.at(0, j), columns.rows, largest), j, a.rows - 1);
    for (Index k = 0; k < a.cols; ++k) {
      head[j][k] = columns(pivot, k);
      columns(pivot, k) = columns(j, k);
      columns(j, k) = 0;
    }
    divisor = head[j][j];
    if (divisor == 0) status = status.then({j}), divisor = 1;

    // Row j of U. Only its entries right of the diagonal mean anything.
    for (Index k = 0; k < kWidth; k += kLanes<T>) {
      Vec<T> row = load(head[j] + k);
      for (Index i = 0; i < j; ++i) row = neg_mul_add(Vec<T>(head[j][i]), load(u[i] + k), row);
      store(u[j] + k, row);
    }
  }

  T* const last = columns.at(0, a.cols - 1);
  for (Index i = 0; i < columns.rows; i += kLanes<T>) store(last + i, load(last + i) / divisor);
  copy(columns.top(a.rows), a);
  for (Index i = 0; i < a.cols; ++i) {
    for (Index k = 0; k < a.cols; ++k) a(i, k) = k > i ? u[i][k] : head[i][k];
  }
  return status;
}

}  // namespace gramian::lu_leaf
