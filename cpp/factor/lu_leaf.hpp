// LU of a few columns, copied so that each is contiguous. One pass per column eliminates it and
// finds the largest entry of the next. Only whole vectors are stored, because a vector that is
// loaded soon after one of its entries was stored would stall.
#pragma once

#include <functional>

#include "blas/vector.hpp"
#include "core/status.hpp"
#include "factor/padded_columns.hpp"
#include "simd/lanes.hpp"
#include "simd/tuning.hpp"

namespace gramian::lu_leaf {

// Divides the first column by u[0], below row j, and subtracts it times u[k] from each of the
// `Later` others. Returns the largest magnitude below row j of the second.
template <Real T, int Later>
GRAMIAN_INLINE T eliminate(Matrix<T> columns, Index j, const T* u) {
  Vec<T> factors[Later + 1], largest(0);
  GRAMIAN_UNROLL
  for (int k = 0; k <= Later; ++k) factors[k] = Vec<T>(u[k]);
  const auto step = [&](Index i, const auto& live) GRAMIAN_INLINE_LAMBDA {
    T* const row = columns.data + i;
    const Vec<T> l = live(load(row)) / factors[0];
    store(row, l);
    GRAMIAN_UNROLL
    for (int k = 1; k <= Later; ++k) {
      Vec<T> x = neg_mul_add(l, factors[k], load(row + k * columns.col_stride));
      if (k == 1) largest = xsimd::max(largest, xsimd::abs(x = live(x)));
      store(row + k * columns.col_stride, x);
    }
  };
  const Index first = round_down(j, kLanes<T>);
  const auto below = lanes::numbers<T>() > T(j - first);
  step(first, [&](Vec<T> x) { return xsimd::select(below, x, Vec<T>(0)); });
  for (Index i = first + kLanes<T>; i < columns.rows; i += kLanes<T>) step(i, std::identity{});
  return largest_lane<T>(largest);
}

template <Real T>
Status factor(Matrix<T> a, std::span<Index> swaps) {
  constexpr Index kWidth = tuning::kLuLeaf<T>;
  const PaddedColumns<T> padded(a);
  const Matrix<T> columns = padded;
  T head[kWidth][kWidth];  // the pivot rows, which leave the columns
  Status status;

  T largest = max_abs(columns.data, columns.rows);
  for (Index j = 0; j < a.cols; ++j) {
    const Index first = round_down(j, kLanes<T>);
    const Index found = first + find_magnitude(columns.at(first, j), columns.rows - first, largest);
    const Index pivot = swaps[j] = std::clamp(found, j, a.rows - 1);
    const Index group = round_down(pivot, kLanes<T>);
    const auto at_pivot = lanes::only<Vec<T>>(pivot - group);
    for (Index k = 0; k < a.cols; ++k) {
      T* const column = columns.at(0, k);
      head[j][k] = column[pivot];
      store(column + group, xsimd::select(at_pivot, Vec<T>(column[j]), load(column + group)));
    }

    const T diagonal = head[j][j];
    if (diagonal == 0) status = status.then({j}), head[j][j] = 1;
    with_constant<kWidth>(a.cols - j, [&]<int Count>() GRAMIAN_INLINE_LAMBDA {
      largest = eliminate<T, Count - 1>(columns.cols_from(j), j, head[j] + j);
    });
    head[j][j] = diagonal;
  }

  copy(columns.top(a.rows), a);
  copy(Matrix<T>{head[0], a.cols, a.cols, kWidth, 1}, a.top(a.cols));
  return status;
}

}  // namespace gramian::lu_leaf
