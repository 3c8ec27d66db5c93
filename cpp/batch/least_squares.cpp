// QR of [A B], the singular values of R, and one step of the refinement in solve/refinement.cpp.
#include "batch/singular_values.hpp"
#include "batch/steps.hpp"
#include "simd/double_double.hpp"

namespace gramian::batch {
namespace {

using Chunk = Vec<double>;
using Sum = DoubleDouble<Chunk>;

// Writes Aᵀ(B - AX). `bt` is Bᵀ.
template <class V>
GRAMIAN_INLINE void compute_gradient(Rows<V> a, Rows<V> bt, Rows<V> x, Rows<V> gradient,
                                     Room<V> room) {
  const Rows<V> at = room.take(a.cols, a.rows), residual = room.take(2, a.rows),
                column = room.take(1, a.cols);
  assign_transposed(at, a);
  for (Index k = 0; k < x.cols; ++k) {
    fold_columns<Sum>(
        at,
        [&](Sum sum, Chunk entry, Index j)
            GRAMIAN_INLINE_LAMBDA { return sum.add_product(entry, Chunk(-x(j, k))), sum; },
        [&](Sum sum, Index i) GRAMIAN_INLINE_LAMBDA {
          sum.add(bt.chunk(k, i));
          sum = sum.normalized();
          residual.chunk(0, i) = sum.high;
          residual.chunk(1, i) = sum.low;
        });
    fold_columns<Sum>(
        a,
        [&](Sum sum, Chunk entry, Index i) GRAMIAN_INLINE_LAMBDA {
          return sum.add_product(entry, Sum{residual(0, i), residual(1, i)}), sum;
        },
        [&](Sum sum, Index j) GRAMIAN_INLINE_LAMBDA { column.chunk(0, j) = sum.rounded(); });
    for (Index j = 0; j < a.cols; ++j) gradient(j, k) = column(0, j);
  }
}

}  // namespace

void least_squares(const Stack& a_stack, const Stack& b_stack, const Stack& x_stack,
                   const Stack& squared_residuals, const Stack& singular_values, Share share) {
  const Index m = a_stack.first.rows, k = b_stack.first.cols;
  const Stack bt_stack = b_stack.transposed();
  const Stack residual_rows = squared_residuals.transposed(),
              value_rows = singular_values.transposed();
  for_each_group<double, false>(
      share, a_stack.first.cols, [&]<class V>(auto members, Room<V> room, Index n) {
        const Index split = round_up(n, Rows<V>::kStep);
        const Rows<V> a = room.take(m, n), bt = room.take(k, m), both = room.take(m, split + k),
                      c = both.cols_from(split);
        const Rows<V> r = both.top(n).left(n), x = c.top(n), step = room.take(n, k);
        const Rows<V> sums = room.take(1, k), values = room.take(1, n);
        members.gather(a_stack, a);
        members.gather(bt_stack, bt);
        both.assign(a);
        assign_transposed(c, bt);

        const auto add_square = [](Chunk sum, Chunk entry, Index) {
          return mul_add(entry, entry, sum);
        };
        sum_down(c, sums, add_square);
        MaskOf<V> passed = factor_qr(both, Room<V>(room).take(std::min(n, m - 1), m));
        for (Index j = 0; j < k; ++j) passed = passed & lanes::is_safe(sums(0, j));
        sum_down(Rows<V>{&c(n, 0), m - n, k, c.stride}, sums, add_square);

        solve_upper(r, x);
        compute_gradient(a, bt, x, step, room);
        solve_upper<Transpose::yes>(r, step);
        solve_upper(r, step);
        for (Index i = 0; i < n; ++i) {
          for (Index j = 0; j < k; j += Rows<V>::kStep) x.chunk(i, j) += step.chunk(i, j);
        }

        passed = passed & find_singular_values(r, values, room);
        passed = passed & (values(0, n - 1) * kMostCondition > values(0, 0));
        members.scatter(passed, x, x_stack);
        members.scatter(passed, values, value_rows);
        if (m > n) members.scatter(passed, sums, residual_rows);
        return passed;
      });
}

}  // namespace gramian::batch
