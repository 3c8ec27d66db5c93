// Householder QR, a reflection at a time.
#pragma once

#include "batch/batch.hpp"
#include "batch/rows.hpp"
#include "factor/reflection.hpp"

namespace gramian::batch {

// Applies reflection j to the columns from `from` on. Row j of `vectors` holds its vector below
// the leading 1, and tau in the place of that 1.
template <class V>
GRAMIAN_INLINE void reflect(Rows<V> vectors, Index j, Rows<V> c, Index from) {
  using Chunk = Vec<ScalarOf<V>>;
  c.for_chunks(from, [&]<int Count>(Index col) GRAMIAN_INLINE_LAMBDA {
    Chunk w[Count];
    repeat<Count>([&](int k) { w[k] = c.chunk(j, col, k); });
    for (Index i = j + 1; i < c.rows; ++i) {
      repeat<Count>([&](int k) { w[k] = mul_add(Chunk(vectors(j, i)), c.chunk(i, col, k), w[k]); });
    }
    repeat<Count>([&](int k) { c.chunk(j, col, k) -= w[k] *= Chunk(vectors(j, j)); });
    for (Index i = j + 1; i < c.rows; ++i) {
      const Chunk entry(vectors(j, i));
      repeat<Count>(
          [&](int k) { c.chunk(i, col, k) = neg_mul_add(entry, w[k], c.chunk(i, col, k)); });
    }
  });
}

// Finds the reflection that clears column j below the diagonal, and applies it to the later ones.
template <class V>
GRAMIAN_INLINE V clear_column(Rows<V> a, Index j, Rows<V> vectors, MaskOf<V>& passed) {
  V squares(0);
  for (Index i = j + 1; i < a.rows; ++i) squares = mul_add(a(i, j), a(i, j), squares);
  const auto h = Reflection<V>::of(a(j, j), squares);
  passed = passed & lanes::is_safe(squares) & lanes::is_safe(lanes::abs(h.beta));
  vectors(j, j) = h.tau;
  for (Index i = j + 1; i < a.rows; ++i) vectors(j, i) = a(i, j) * h.scale;
  reflect(vectors, j, a, j + 1);
  return h.beta;
}

// Leaves R in `a`. Returns the lanes in which every column had a length that is safe to square.
template <class V>
GRAMIAN_INLINE MaskOf<V> factor_qr(Rows<V> a, Rows<V> vectors) {
  MaskOf<V> passed(true);
  V diagonal[kMostRows];
  for (Index j = 0; j < vectors.rows; ++j) diagonal[j] = clear_column(a, j, vectors, passed);
  a.left(vectors.rows).zero_below_diagonal();
  for (Index j = 0; j < vectors.rows; ++j) a(j, j) = diagonal[j];
  return passed;
}

}  // namespace gramian::batch
