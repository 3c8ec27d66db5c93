// Moving matrices between stacks and lanes.
#pragma once

#include "batch/batch.hpp"
#include "batch/rows.hpp"
#include "blas/copy.hpp"
#include "simd/shuffle.hpp"

namespace gramian::batch {

// The lone matrix `first`.
template <Real T>
struct Lone {
  using V = T;
  Index first;
  static constexpr Index count = 1;

  static Matrix<T> view(Rows<T> m) { return {m.data, m.rows, m.cols, m.stride, 1}; }
  void gather(const Stack& from, Rows<T> to) const { copy(from[first], view(to)); }
  // A lone matrix may share memory with its result, which must then wait for the general kernel.
  void scatter(bool passed, Rows<T> from, const Stack& to) const {
    if (passed) copy_out(view(from), to[first]);
  }
};

// Matrices [first, first + count), one per lane. Spare lanes repeat the last one, so that they
// compute nothing slow or strange.
template <Real T>
struct Group {
  using V = Vec<T>;
  static constexpr Index w = kLanes<T>;

  Index first, count;
  T* staging;  // room for the matrices, one after the other

  GRAMIAN_INLINE void gather(const Stack& from, Rows<V> to) const {
    const Runs runs = lies_in_runs(from) ? runs_of(from) : stage(from);
    for_each_square(
        runs, to, [&](T* entries, auto lanes, Index width, const auto& slot) GRAMIAN_INLINE_LAMBDA {
          V square[w];
          repeat<w>([&](Index k) GRAMIAN_INLINE_LAMBDA {
            square[k] = lanes.load(entries + std::min(k, count - 1) * runs.spacing);
            prefetch(entries + (k + w) * runs.spacing);  // the next group's
          });
          transpose<T>(square);
          repeat<w>([&](Index k) GRAMIAN_INLINE_LAMBDA {
            if (k < width) slot() = square[k];
          });
        });
  }

  GRAMIAN_INLINE void scatter(MaskOf<V>, Rows<V> from, const Stack& to) const {
    const bool direct = lies_in_runs(to);
    const Runs runs = direct ? runs_of(to) : staged_runs(to);
    for_each_square(
        runs, from,
        [&](T* entries, auto lanes, Index width, const auto& slot) GRAMIAN_INLINE_LAMBDA {
          V square[w];
          repeat<w>([&](Index k) GRAMIAN_INLINE_LAMBDA { square[k] = k < width ? slot() : V(0); });
          transpose<T>(square);
          repeat<w>([&](Index k) GRAMIAN_INLINE_LAMBDA {
            if (k < count) lanes.store(entries + k * runs.spacing, square[k]);
          });
        });
    if (!direct)
      for_each_piece(to, [](AnyMatrix piece, Matrix<T> staged) { copy_out(staged, piece); });
  }

 private:
  // Matrices `spacing` apart whose entries lie side by side, by rows or by columns.
  struct Runs {
    T* data;
    Index spacing;
    bool by_columns;
  };

  static bool by_columns(const Stack& s) {
    return !s.first.is_one_run() && s.first.transposed().is_one_run();
  }
  static bool is_even(const Stack& s) {
    return s.axes.size() == 1 && (s.first.is_one_run() || by_columns(s));
  }
  static bool lies_in_runs(const Stack& s) { return s.first.holds<T>() && is_even(s); }
  Runs runs_of(const Stack& s) const {
    return {static_cast<T*>(s.first.data) + first * s.axes[0].stride, s.axes[0].stride,
            by_columns(s)};
  }
  Runs staged_runs(const Stack& s) const {
    return {staging, s.first.size(), is_even(s) && by_columns(s)};
  }

  // Pairs the group's part of a stack with its place in the staging area, in as few pieces as it
  // can.
  template <class Move>
  GRAMIAN_NOINLINE void for_each_piece(const Stack& s, const Move& move) const {
    const AnyMatrix m = s[first];
    if (is_even(s)) {
      const Index size = m.size(), spacing = s.axes[0].stride;
      if (spacing == size)
        return move({m.data, m.dtype, 1, count * size, 0, 1}, {staging, 1, count * size, 0, 1});
      return move({m.data, m.dtype, count, size, spacing, 1}, {staging, count, size, size, 1});
    }
    for (Index k = 0; k < count; ++k)
      move(s[first + k], {staging + k * m.size(), m.rows, m.cols, m.cols, 1});
  }
  Runs stage(const Stack& s) const {
    for_each_piece(s, [](AnyMatrix piece, Matrix<T> staged) { copy(piece, staged); });
    return staged_runs(s);
  }

  // Calls move(entries, lanes, width, slot) for each w entries of the runs. Each call of slot()
  // gives the next entry of `m`, in the order of the runs.
  template <class Move>
  static GRAMIAN_INLINE void for_each_square(Runs runs, Rows<V> m, const Move& move) {
    const Index size = m.rows * m.cols, length = runs.by_columns ? m.rows : m.cols;
    const Index along = runs.by_columns ? m.stride : 1, across = runs.by_columns ? 1 : m.stride;
    Index offset = 0, left = length;
    const auto slot = [&]() GRAMIAN_INLINE_LAMBDA -> V& {
      V& entry = m.data[offset];
      const bool wraps = --left == 0;
      offset += wraps ? across - (length - 1) * along : along;
      left = wraps ? length : left;
      return entry;
    };
    for_each_vector<T>(0, size, [&](Index i, auto lanes) GRAMIAN_INLINE_LAMBDA {
      move(runs.data + i, lanes, std::is_same_v<decltype(lanes), AllLanes<T>> ? w : size - i, slot);
    });
  }
};

// Calls kernel(group, room, n) over a share, and has redone the matrices whose lanes it does not
// pass. For the smallest stacks n is a constant, so that the loops unroll.
template <Real T, bool Unrolled = std::is_same_v<T, double>, class Kernel>
void for_each_group(Share share, Index n, const Kernel& kernel) {
  constexpr Index kLargestMatrix = kMostTallRows * kMostRows, kRoom = 8 * kLargestMatrix;
  if (share.end - share.begin == 1) {
    const Scratch<T> room(kRoom);
    if (!kernel(Lone<T>{share.begin}, Room<T>{room.data()}, n)) share.redo(share.begin);
    return;
  }
  const Scratch<Vec<T>> room(kRoom + kLargestMatrix);
  const auto run = [&](auto size) {
    for (Index first = share.begin; first < share.end; first += kLanes<T>) {
      const Group<T> group{first, std::min(kLanes<T>, share.end - first),
                           reinterpret_cast<T*>(&room[kRoom])};
      const unsigned passed = lanes::bits(kernel(group, Room<Vec<T>>{room.data()}, size));
      for (unsigned rest = ~passed & ((1u << group.count) - 1); rest; rest &= rest - 1) {
        share.redo(first + std::countr_zero(rest));
      }
    }
  };
  if constexpr (Unrolled) {
    if (n == 2) return run(std::integral_constant<Index, 2>{});
    if (n == 3) return run(std::integral_constant<Index, 3>{});
    if (n == 4) return run(std::integral_constant<Index, 4>{});
  }
  run(n);
}

}  // namespace gramian::batch
