// The micro-kernel: a tile of sums held in registers. Products, triangular solves and the Cholesky
// leaf all spend their time in `Tile::accumulate`.
#pragma once

#include "simd/tuning.hpp"

namespace gramian {

using tuning::kTileCols, tuning::kTileRows, tuning::kTileVectors;

// The width of the next strip of columns. A tile of one vector has too few independent sums to
// fill the pipeline, so four vectors are cut as two and two.
template <Real T>
constexpr Index strip_width(Index remaining) {
  if (remaining <= kTileCols<T>) return remaining;
  return remaining <= 4 * kLanes<T> ? 2 * kLanes<T> : kTileCols<T>;
}

template <Real T, int Vectors>
struct Tile {
  Vec<T> v[kTileRows][Vectors];

  template <class Body>
  static GRAMIAN_INLINE void for_each(const Body& body) {
    GRAMIAN_UNROLL
    for (int i = 0; i < kTileRows; ++i) {
      GRAMIAN_UNROLL
      for (int j = 0; j < Vectors; ++j) body(i, j);
    }
  }

  // Sets the tile to A B. Entries of `a` are broadcast, so it may have any strides; where it has
  // fewer rows than the tile, its last one is repeated. The rows of `b` are contiguous, and `last`
  // says how much of their last vector may be read.
  template <class Lanes = AllLanes<T>>
  GRAMIAN_INLINE void accumulate(ConstMatrix<T> a, const T* b, Index b_stride, Lanes last = {}) {
    const T* a_row[kTileRows];
    GRAMIAN_UNROLL
    for (int i = 0; i < kTileRows; ++i) a_row[i] = a.at(std::min<Index>(i, a.rows - 1), 0);
    for_each([&](int i, int j) GRAMIAN_INLINE_LAMBDA { v[i][j] = Vec<T>(0); });

    for (Index left = a.cols, k = 0; left > 0; --left, k += a.col_stride, b += b_stride) {
      Vec<T> b_row[Vectors];
      GRAMIAN_UNROLL
      for (int j = 0; j < Vectors; ++j) {
        b_row[j] = j + 1 < Vectors ? load(b + j * kLanes<T>) : last.load(b + j * kLanes<T>);
      }
      for_each([&](int i, int j) GRAMIAN_INLINE_LAMBDA {
        v[i][j] = mul_add(Vec<T>(a_row[i][k]), b_row[j], v[i][j]);
      });
    }
  }

  // Calls visit(i, column, vector, lanes) for each vector in the first `rows` rows.
  template <class Lanes, class Visit>
  GRAMIAN_INLINE void visit(Index rows, Lanes last, const Visit& visit) {
    for_each([&](int i, int j) GRAMIAN_INLINE_LAMBDA {
      if (i >= rows) return;
      if (j + 1 < Vectors) {
        visit(i, j * kLanes<T>, v[i][j], AllLanes<T>{});
      } else {
        visit(i, j * kLanes<T>, v[i][j], last);
      }
    });
  }

  // Replaces the tile X by L⁻¹X. `reciprocals` is L's inverted diagonal, or null for ones.
  GRAMIAN_INLINE void solve_lower(ConstMatrix<T> l, const T* reciprocals) {
    GRAMIAN_UNROLL
    for (int i = 0; i < kTileRows; ++i) {
      if (i >= l.rows) break;
      GRAMIAN_UNROLL
      for (int k = 0; k < i; ++k) {
        const Vec<T> factor(l(i, k));
        GRAMIAN_UNROLL
        for (int j = 0; j < Vectors; ++j) v[i][j] = neg_mul_add(factor, v[k][j], v[i][j]);
      }
      if (!reciprocals) continue;
      GRAMIAN_UNROLL
      for (int j = 0; j < Vectors; ++j) v[i][j] *= Vec<T>(reciprocals[i]);
    }
  }
};

// Calls body.operator()<Vectors>(last) with the tile shape that fits a strip of `width` columns.
template <Real T, class Body>
GRAMIAN_INLINE void with_strip_shape(Index width, const Body& body) {
  const Index ragged = width % kLanes<T>;
  with_constant<kTileVectors>(ceil_div(width, kLanes<T>), [&]<int Vectors>() GRAMIAN_INLINE_LAMBDA {
    if (ragged == 0) return body.template operator()<Vectors>(AllLanes<T>{});
    body.template operator()<Vectors>(FirstLanes<T>(ragged));
  });
}

}  // namespace gramian
