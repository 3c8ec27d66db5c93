#include "drivers/drivers.hpp"
#include "drivers/traversal.hpp"
#include "factor/pivoted_qr.hpp"
#include "factor/tall_qr.hpp"
#include "solve/least_squares.hpp"

namespace gramian::drivers {
namespace {

// Writes R and, if `order` is given, the order of the columns; lends the reflections to `use`.
template <Real T, class Use>
void with_reflectors(AnyMatrix a, Index reach, Matrix<T> r, std::optional<AnyMatrix> order,
                     const Use& use) {
  const ScratchMatrix<T> work(a.rows, a.cols, order ? Order::column_major : Order::row_major);
  const Couplings<T> couplings(r.rows);
  copy<T>(a, work);
  if (!order) return use(factor_qr<T>(work, r, couplings, reach));
  const Scratch<Index> columns(a.cols);
  use(factor_pivoted_qr<T>(work, r, couplings, columns));
  set_indices(*order, columns);
}

std::optional<AnyMatrix> member(const Stack* stack, Index index) {
  return stack ? std::optional((*stack)[index]) : std::nullopt;
}

}  // namespace

void qr(Job& job, const Stack& a, const Stack& q, const Stack& r, const Stack* order) {
  const Index m = a.first.rows, pivots = std::min(m, a.first.cols);
  with_precision(job, [&]<Real T>() {
    const auto general = [&](Index i) {
      produce<T>(r[i], [&](Matrix<T> padded) {
        const Matrix<T> triangle = padded.top(pivots);
        fill(padded.rows_from(pivots), 0);
        produce<T>(q[i], [&](Matrix<T> basis) {
          if (order)
            return with_reflectors(a[i], m, triangle, (*order)[i],
                                   [&](const Reflectors<T>& h) { h.form_q(basis); });
          if (basis.cols == 0) return reduce_rows(a[i], triangle);
          factor_qr_explicitly(a[i], basis, triangle);
        });
      });
    };
    if (order) return for_each_matrix(a, q.first.cols, general);
    for_each_matrix(
        a, q.first.cols, [&](batch::Share share) { batch::qr<T>(a, q, r, share); }, general);
  });
}

void raw_qr(Job& job, const Stack& a, Index reach, const Stack& factors, const Stack& taus,
            const Stack* order) {
  const Index pivots = std::min(a.first.rows, a.first.cols);
  with_precision(job, [&]<Real T>() {
    for_each_matrix(a, 0, [&](Index i) {
      factors[i].write([&]<Real Stored>(Matrix<Stored> packed) {
        produce<T>(packed.top(pivots), [&](Matrix<T> top) {
          with_reflectors(a[i], reach, top, member(order, i), [&](const Reflectors<T>& h) {
            for (Index j = 1; j < pivots; ++j) copy(h.vectors.row(j).left(j), top.row(j).left(j));
            copy(h.vectors.rows_from(pivots), packed.rows_from(pivots).left(pivots));
            for (Index j = 0; j < pivots; ++j) taus[i].as<Stored>()(j, 0) = Stored(h.tau(j));
          });
        });
      });
    });
  });
}

void apply_q(Job& job, const Stack& factors, const Stack& taus, Transpose transpose, const Stack& c,
             const Stack& product) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(factors, c.first.cols, [&](Index i) {
      const Scratch<T> scalars(taus.first.rows);
      copy(taus[i], scalars.column());
      transform<T>(c[i], product[i],
                   [&](Matrix<T> y) { apply_packed_q<T>(factors[i], scalars, y, transpose); });
    });
  });
}

void least_squares(Job& job, const Stack& a, const Stack& b, std::optional<double> rcond,
                   const LeastSquaresResults& results) {
  const Index m = a.first.rows, n = a.first.cols, k = b.first.cols;
  const Cutoff cutoff{rcond, job.precision == Dtype::float32 ? kEpsilon<float> : 0};
  const auto general = [&](Index i) {
    const Scratch<double> residuals(k), values(std::min(m, n));
    produce<double>(results.x[i], [&](Matrix<double> x) {
      LeastSquares found{x, residuals.data(), values.data()};
      job.report(i, solve_least_squares(a[i], b[i], cutoff, found));
      set_indices(results.rank[i], {&found.rank, 1});
      if (found.rank < n) fill(residuals.column(), kNaN<double>);
    });
    copy_out(values.column(), results.singular_values[i]);
    if (m > n) copy_out(residuals.column(), results.squared_residuals[i]);
  };
  const Index extra = k + 4 * n + 16;
  if (n == 0 || m < n || m > batch::kMostTallRows || n > batch::kMostRows || k == 0 || k > 16 ||
      rcond.value_or(0) * batch::kMostCondition > 1) {
    return for_each_matrix(a, extra, general);
  }
  for_each_share(a, extra, [&](Index begin, Index end) {
    std::fill_n(results.rank[begin].as<std::int32_t>().data, end - begin, n);
    batch::least_squares(a, b, results.x, results.squared_residuals, results.singular_values,
                         {begin, end, general});
  });
}

}  // namespace gramian::drivers
