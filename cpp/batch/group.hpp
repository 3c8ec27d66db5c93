// A group of small matrices side by side, one per lane.
#pragma once

#include "batch/batch.hpp"
#include "blas/copy.hpp"
#include "simd/lanes.hpp"

namespace gramian::batch {

// Room for a matrix of lanes, on the stack.
// The view is kept apart from it, or the compiler would lose track of its constant sizes.
template <class V>
struct Room {
  V entries[kMostRows * (kMostRows + 1)];

  GRAMIAN_INLINE Matrix<V> matrix(Index rows, Index cols) { return {entries, rows, cols, cols, 1}; }
};

// Matrices [first, first + count) of any stack.
template <class V>
struct Group {
  using T = ScalarOf<V>;
  static constexpr Index kWidth = kLanesOf<V>;

  Index first, count;

  // Spare lanes repeat the last matrix, so that they compute nothing slow or strange.
  void gather(const Stack& from, Matrix<V> to) const {
    if (count == kWidth && is_flat(from, to)) return copy(flat(from), lanes_by_entries(to));
    for (Index lane = 0; lane < kWidth; ++lane) {
      from[first + std::min(lane, count - 1)].read([&](auto typed) {
        for_each_entry(to, lane, [&](Index i, Index j, T& entry) { entry = T(typed(i, j)); });
      });
    }
  }

  void scatter(Matrix<V> from, const Stack& to) const {
    if (is_flat(to, from)) return copy_out(lanes_by_entries(from).top(count), flat(to));
    for (Index lane = 0; lane < count; ++lane) {
      to[first + lane].write([&]<class U>(Matrix<U> typed) {
        for_each_entry(from, lane, [&](Index i, Index j, T entry) { typed(i, j) = U(entry); });
      });
    }
  }

  // A lone matrix may share memory with its result, which must then wait for the general kernel.
  GRAMIAN_INLINE MaskOf<V> deliver(MaskOf<V> passed, Matrix<V> from, const Stack& to) const {
    if (kWidth > 1 || lanes::bits(passed)) scatter(from, to);
    return passed;
  }

  // Calls act(index) for each matrix whose lane is not set.
  template <class Act>
  GRAMIAN_INLINE void unless(MaskOf<V> mask, const Act& act) const {
    for (unsigned rest = ~lanes::bits(mask) & ((1u << count) - 1); rest; rest &= rest - 1) {
      act(first + std::countr_zero(rest));
    }
  }

 private:
  // If both sides hold their entries in one run, the move is a single transposition.
  static bool is_flat(const Stack& stack, Matrix<V> m) {
    return kWidth > 1 && stack.axes.size() == 1 && stack.first.is_one_run() &&
           m.row_stride == m.cols;
  }
  AnyMatrix flat(const Stack& stack) const {
    const AnyMatrix m = stack[first];
    return {m.data, m.dtype, count, m.size(), stack.axes[0].stride, 1};
  }
  static Matrix<T> lanes_by_entries(Matrix<V> m) {
    return {reinterpret_cast<T*>(m.data), kWidth, m.size(), 1, kWidth};
  }
  template <class Visit>
  static GRAMIAN_INLINE void for_each_entry(Matrix<V> m, Index lane, const Visit& visit) {
    for (Index i = 0; i < m.rows; ++i) {
      for (Index j = 0; j < m.cols; ++j) visit(i, j, reinterpret_cast<T*>(m.at(i, j))[lane]);
    }
  }
};

// Calls kernel(group, n) over a share, and has redone the lanes that it does not pass. A lone
// matrix takes the scalar form. For the smallest stacks n is a constant, so that the loops unroll.
template <Real T, class Kernel>
void for_each_group(Share share, Index n, const Kernel& kernel) {
  if (share.end - share.begin == 1) {
    if (!kernel(Group<T>{share.begin, 1}, n)) share.redo(share.begin);
    return;
  }
  const auto run = [&](auto size) {
    for (Index first = share.begin; first < share.end; first += kLanes<T>) {
      const Group<Vec<T>> group{first, std::min(kLanes<T>, share.end - first)};
      group.unless(kernel(group, size), share.redo);
    }
  };
  if (n == 2) return run(std::integral_constant<Index, 2>{});
  if (n == 3) return run(std::integral_constant<Index, 3>{});
  run(n);
}

}  // namespace gramian::batch
