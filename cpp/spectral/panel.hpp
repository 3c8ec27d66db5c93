// Products with the few rows that a reduction's panel holds. A small matrix makes several for each
// column, and cannot afford a general product's dispatch.
#pragma once

#include "factor/reflection.hpp"

namespace gramian {

template <Real T>
GRAMIAN_INLINE auto entries_of(const T* x) {
  return [x](Index j) { return load(x + j); };
}

// y = start(j) - Σ factors[r] rows[r], over the columns from `from` on. Loads and stores are whole,
// aligned vectors, so `rows` must be padded, and the entries just before `from` become zero.
template <Real T, class Start>
GRAMIAN_INLINE void subtract_rows(T* y, const Start& start, ConstMatrix<T> rows, const T* factors,
                                  Index factor_stride, Index from) {
  using V = Vec<T>;
  const auto step = [&]<int Count>(Index j) GRAMIAN_INLINE_LAMBDA {
    V sums[Count];
    repeat<Count>([&](int k) { sums[k] = start(j + k * kLanes<T>); });
    for (Index r = 0; r < rows.rows; ++r) {
      const T* const row = rows.data + r * rows.row_stride + j;
      const V factor(factors[r * factor_stride]);
      repeat<Count>(
          [&](int k) { sums[k] = neg_mul_add(factor, load(row + k * kLanes<T>), sums[k]); });
    }
    sums[0] = select(lanes::numbers<T>() >= V(T(from - j)), sums[0], V(0));
    repeat<Count>([&](int k) { store(y + j + k * kLanes<T>, sums[k]); });
  };
  Index j = round_down(from, kLanes<T>);
  for (; j + 4 * kLanes<T> <= rows.cols; j += 4 * kLanes<T>) step.template operator()<4>(j);
  for (; j < rows.cols; j += kLanes<T>) step.template operator()<1>(j);
}

// Each row's product with x, from column `from` on. `dots` has room for a multiple of 4.
template <Real T>
GRAMIAN_INLINE void dot_rows(T* dots, ConstMatrix<T> rows, const T* x, Index from) {
  using V = Vec<T>;
  const Index begin = round_down(from, kLanes<T>);
  for (Index r = 0; r < rows.rows; r += 4) {
    const T* row[4];
    repeat<4>([&](int k) { row[k] = rows.at(std::min(r + k, rows.rows - 1), 0); });
    V sums[4] = {V(0), V(0), V(0), V(0)};
    for (Index j = begin; j < rows.cols; j += kLanes<T>) {
      V part = load(x + j);
      if (j == begin) part = select(lanes::numbers<T>() >= V(T(from - j)), part, V(0));
      repeat<4>([&](int k) { sums[k] = mul_add(load(row[k] + j), part, sums[k]); });
    }
    store_sums(dots + r, sums[0], sums[1], sums[2], sums[3]);
  }
}

// The reflection that clears x after entry `first`. Its vector goes to v, which may be x.
template <Real T>
GRAMIAN_INLINE Reflection<T> reflect_from(const T* x, Index first, Index length, T* v) {
  using V = Vec<T>;
  T squares[4];
  dot_rows(squares, ConstMatrix<T>{x, 1, length, length, 1}, x, first + 1);
  // The matrix is of about unit size, so a square that is not safe is negligible.
  const auto h = squares[0] > kSafeMin<T> ? Reflection<T>::of(x[first], squares[0])
                                          : Reflection<T>{x[first], 0, 0};
  for (Index j = round_down(first, kLanes<T>); j < length; j += kLanes<T>) {
    const V position = lanes::numbers<T>() - T(first - j);
    store(v + j,
          select(position > V(0), load(x + j) * h.scale, select(position == V(0), V(1), V(0))));
  }
  return h;
}

}  // namespace gramian
