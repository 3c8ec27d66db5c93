// Golub and Kahan's reduction, with one pass over the matrix per step where LAPACK takes two:
// while a row is in the cache it gets both reflections, and adds its share to the products that
// the next left reflection needs.
#include "spectral/bidiagonal.hpp"

#include "blas/copy.hpp"
#include "core/thread_pool.hpp"
#include "core/workspace.hpp"
#include "factor/reflection.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr double kNegligibleSquare = 1e-280;

// One step's update of the trailing rows: A <- (A - u yᵀ)(I - tau v vᵀ). Vectors are indexed as
// the columns of A are, and y and v are zero to the left of column `first`.
struct Step {
  Index first;
  const double *y, *v, *pivot;
  double u_scale, tau, y_dot_v;

  // `column` holds u / u_scale on entry and the new first column x on return. Adds Aᵀx to z.
  // The first trailing row is the next pivot row, which takes no part in z.
  template <int Count>
  GRAMIAN_INLINE void update(Matrix<double> rows, double* column, double* z) const {
    const Index begin = round_down(first, kLanes<double>), stride = rows.row_stride;
    V sums[4] = {V(0), V(0), V(0), V(0)};
    for_each_vector<double>(begin, rows.cols, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
      GRAMIAN_UNROLL
      for (int i = 0; i < Count; ++i) {
        sums[i] = mul_add(lanes.load(rows.data + i * stride + j), lanes.load(v + j), sums[i]);
      }
    });
    double u[Count], s[4], x[Count];
    store_sums(s, sums[0], sums[1], sums[2], sums[3]);
    GRAMIAN_UNROLL
    for (int i = 0; i < Count; ++i) {
      u[i] = u_scale * column[i];
      s[i] = tau * neg_mul_add(u[i], y_dot_v, s[i]);
      column[i] = x[i] = neg_mul_add(u[i], y[first], rows(i, first)) - s[i];
    }
    if (column == pivot) x[0] = 0;
    double* const data = rows.data;
    for_each_vector<double>(
        begin, rows.cols, [&, y = y, v = v](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
          const V y_part = lanes.load(y + j), v_part = lanes.load(v + j);
          V sum = lanes.load(z + j), entries[Count];
          GRAMIAN_UNROLL
          for (int i = 0; i < Count; ++i) {
            entries[i] = neg_mul_add(V(u[i]), y_part, lanes.load(data + i * stride + j));
            entries[i] = neg_mul_add(V(s[i]), v_part, entries[i]);
            sum = mul_add(V(x[i]), entries[i], sum);
          }
          GRAMIAN_UNROLL
          for (int i = 0; i < Count; ++i) lanes.store(data + i * stride + j, entries[i]);
          lanes.store(z + j, sum);
        });
  }

  void update_all(Matrix<double> rows, double* column, double* z) const {
    std::fill(z + round_down(first, kLanes<double>), z + rows.cols, 0.0);
    Index i = 0;
    for (; i + 4 <= rows.rows; i += 4) update<4>(rows.rows_from(i), column + i, z);
    if (i == rows.rows) return;
    with_constant<3>(rows.rows - i,
                     [&]<int Count>() { update<Count>(rows.rows_from(i), column + i, z); });
  }
};

}  // namespace

void reduce_to_bidiagonal(Matrix<double> a, double* diagonal, double* superdiagonal) {
  constexpr Index kMostParts = 8;
  const Index n = a.rows;
  const Scratch<double> x(n), y(n, 0), v(n, 0);
  const ScratchMatrix<double> shares(kMostParts, n);
  double* const z = shares.data;

  // z is the product of the rows below k with their entries of column k, which x holds.
  fill(shares.row(0), 0);
  copy(a.col(0), x.column());
  for (Index i = 1; i < n; ++i) add_scaled(z, a.at(i, 0), n, x[i]);

  for (Index k = 0; k + 1 < n; ++k) {
    const Index first = k + 1, rest = n - first;
    const double squares = dot(&x[first], &x[first], rest);
    const auto left = squares > kNegligibleSquare ? Reflection<double>::of(x[k], squares)
                                                  : Reflection<double>{x[k], 0, 0};
    diagonal[k] = left.beta;
    y[k] = v[k] = 0;
    const double* const row = a.at(k, 0);
    for (Index j = first; j < n; ++j) {
      y[j] = left.tau * mul_add(left.scale, z[j], row[j]);
      v[j] = row[j] - y[j];
    }
    const auto right = make_reflection(&v[first], rest);
    superdiagonal[k] = right.beta;

    const Step step{first,
                    y.data(),
                    v.data(),
                    &x[first],
                    left.scale,
                    right.tau,
                    dot(&y[first], &v[first], rest)};
    const Index parts = rest < 256 ? 1 : rest < 1024 ? 2 : kMostParts;
    const Index height = round_up(ceil_div(rest, parts), 4);
    parallel_ranges(rest, height, parts > 1 ? kParallelWork : 0, [&](Index begin, Index end) {
      step.update_all(a.row_range(first + begin, first + end), &x[first + begin],
                      shares.at(begin / height, 0));
    });
    for (Index part = 1; part * height < rest; ++part)
      add_scaled(z + first, shares.at(part, first), rest, 1.0);
  }
  diagonal[n - 1] = x[n - 1];
}

}  // namespace gramian
