// Steps that more than one of the small kernels takes.
#pragma once

#include "batch/group.hpp"

namespace gramian::batch {

// Overwrites X with U⁻¹X or U⁻ᵀX. Terms are summed towards the diagonal, so that a row can start
// before the last one is done.
template <Transpose How = Transpose::no, class V>
GRAMIAN_INLINE void solve_upper(Rows<V> u, Rows<V> x) {
  using Chunk = Vec<ScalarOf<V>>;
  const auto nth = [&](Index step) { return How == Transpose::yes ? step : x.rows - 1 - step; };
  x.for_chunks(0, [&]<int Count>(Index col) GRAMIAN_INLINE_LAMBDA {
    for (Index step = 0; step < x.rows; ++step) {
      const Index i = nth(step);
      Chunk sums[Count];
      repeat<Count>([&](int k) { sums[k] = x.chunk(i, col, k); });
      for (Index earlier = 0; earlier < step; ++earlier) {
        const Index j = nth(earlier);
        const Chunk factor(How == Transpose::yes ? u(j, i) : u(i, j));
        repeat<Count>([&](int k) { sums[k] = neg_mul_add(factor, x.chunk(j, col, k), sums[k]); });
      }
      const Chunk diagonal(u(i, i));
      repeat<Count>([&](int k) { x.chunk(i, col, k) = sums[k] / diagonal; });
    }
  });
}

// Folds sum = add(sum, entry, i) down each column of `a`, from zero, and calls done(sum, j) for
// the chunk at each column j.
template <class Sum, class V, class Add, class Done>
GRAMIAN_INLINE void fold_columns(Rows<V> a, const Add& add, const Done& done) {
  a.for_chunks(0, [&]<int Count>(Index col) GRAMIAN_INLINE_LAMBDA {
    Sum sums[Count] = {};
    for (Index i = 0; i < a.rows; ++i) {
      repeat<Count>([&](int k)
                        GRAMIAN_INLINE_LAMBDA { sums[k] = add(sums[k], a.chunk(i, col, k), i); });
    }
    repeat<Count>([&](int k) GRAMIAN_INLINE_LAMBDA { done(sums[k], col + k * Rows<V>::kStep); });
  });
}

template <class V, class Add>
GRAMIAN_INLINE void sum_down(Rows<V> a, Rows<V> sums, const Add& add) {
  fold_columns<Vec<ScalarOf<V>>>(a, add, [&](auto sum, Index j) { sums.chunk(0, j) = sum; });
}

template <class V>
GRAMIAN_INLINE void assign_transposed(Rows<V> to, Rows<V> from) {
  if constexpr (Real<V>) {
    copy(Lone<V>::view(from).transposed(), Lone<V>::view(to).left(from.rows));
  } else {
    for (Index i = 0; i < from.cols; ++i) {
      for (Index j = 0; j < from.rows; ++j) to(i, j) = from(j, i);
    }
  }
}

}  // namespace gramian::batch
