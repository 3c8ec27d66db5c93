// The small matrix that every kernel in this folder is written for. V is a vector that holds the
// same entry of several matrices, or a scalar for a lone one.
//
// Kernels work on whole rows, a "chunk" at a time. A chunk is one vector: a single entry of each
// matrix, or several neighbouring entries of the lone one. Each entry meets the same operations in
// the same order either way, so both give the same bits, and both fill the vector units.
#pragma once

#include "core/workspace.hpp"
#include "simd/lanes.hpp"

namespace gramian::batch {

template <class V>
struct Rows {
  using T = ScalarOf<V>;
  using Chunk = Vec<T>;
  static constexpr Index kStep = kLanes<T> / kLanesOf<V>;  // columns per chunk

  V* data;
  Index rows, cols, stride;

  GRAMIAN_INLINE V& operator()(Index i, Index j) const { return data[i * stride + j]; }
  // Chunk k, counted from column j.
  GRAMIAN_INLINE Chunk& chunk(Index i, Index j, Index k = 0) const {
    return reinterpret_cast<Chunk*>(data + i * stride + j)[k];
  }
  GRAMIAN_INLINE Rows top(Index count) const { return {data, count, cols, stride}; }
  GRAMIAN_INLINE Rows left(Index count) const { return {data, rows, count, stride}; }
  GRAMIAN_INLINE Rows cols_from(Index j) const { return {data + j, rows, cols - j, stride}; }

  // Calls body<Count>(j) for runs of up to four chunks that cover the columns from `from` on. For a
  // lone matrix the first may start earlier, so what lies to the left of `from` must not matter.
  template <class Body>
  GRAMIAN_INLINE void for_chunks(Index from, const Body& body) const {
    Index j = from & -kStep;
    for (; j + 3 * kStep < cols; j += 4 * kStep) body.template operator()<4>(j);
    if (j < cols)
      with_constant<3>(ceil_div(cols - j, kStep), [&]<int Count>() GRAMIAN_INLINE_LAMBDA {
        body.template operator()<Count>(j);
      });
  }

  GRAMIAN_INLINE void set_zero() const {
    for (Index j = 0; j < cols; j += kStep) {
      for (Index i = 0; i < rows; ++i) chunk(i, j) = Chunk(0);
    }
  }
  GRAMIAN_INLINE void set_identity() const {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < cols; j += kStep)
        chunk(i, j) = xsimd::select(columns(j) == T(i), Chunk(1), Chunk(0));
    }
  }
  GRAMIAN_INLINE void zero_below_diagonal() const {
    for (Index i = 1; i < rows; ++i) {
      for (Index j = 0; j < std::min(i, cols); j += kStep) {
        chunk(i, j) = Real<V>
                          ? xsimd::select(columns(j) < T(std::min(i, cols)), Chunk(0), chunk(i, j))
                          : Chunk(0);
      }
    }
  }
  GRAMIAN_INLINE void assign(Rows from) const {
    for (Index j = 0; j < from.cols; j += kStep) {
      for (Index i = 0; i < rows; ++i) chunk(i, j) = from.chunk(i, j);
    }
  }

  // The column that each lane of the chunk at j belongs to.
  static GRAMIAN_INLINE Chunk columns(Index j) {
    return Real<V> ? lanes::numbers<T>() + T(j) : Chunk(T(j));
  }
};

// Hands out the matrices of one group from one block of scratch memory.
template <class V>
struct Room {
  V* next;

  GRAMIAN_INLINE Rows<V> take(Index rows, Index cols) {
    // An odd stride lets a column of lanes use every set of the cache.
    const Rows<V> taken{next, rows, cols,
                        Real<V> ? round_up(cols, Rows<V>::kStep) : cols | (cols >= 8)};
    next += rows * taken.stride;
    // Stale bits in the padding could be subnormal, and slow.
    if (Real<V> && cols > 0) taken.cols_from(taken.stride - Rows<V>::kStep).set_zero();
    return taken;
  }
};

}  // namespace gramian::batch
