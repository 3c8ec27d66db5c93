#include "drivers/drivers.hpp"
#include "drivers/traversal.hpp"
#include "factor/qr.hpp"
#include "factor/tall_qr.hpp"
#include "solve/least_squares.hpp"

namespace gramian::drivers {

void qr(Job& job, const Stack& a, const Stack& q, const Stack& r) {
  const Index pivots = std::min(a.first.rows, a.first.cols);
  with_precision(job, [&]<Real T>() {
    for_each_matrix(
        a, q.first.cols, [&](batch::Share share) { batch::qr<T>(a, q, r, share); },
        [&](Index i) {
          produce<T>(r[i], [&](Matrix<T> triangle) {
            fill(triangle.rows_from(pivots), 0);
            if (q.first.cols == 0) return reduce_rows(a[i], triangle.top(pivots));
            produce<T>(q[i], [&](Matrix<T> basis) {
              factor_qr_explicitly(a[i], basis, triangle.top(pivots));
            });
          });
        });
  });
}

void raw_qr(Job& job, const Stack& a, const Stack& factors, const Stack& taus) {
  const Index pivots = std::min(a.first.rows, a.first.cols);
  with_precision(job, [&]<Real T>() {
    for_each_matrix(a, 0, [&](Index i) {
      produce<T>(factors[i], [&](Matrix<T> packed) {
        const ScratchMatrix<T> r(pivots, packed.cols);
        const Couplings<T> couplings(pivots);
        copy(a[i], packed);
        const Reflectors<T> q = factor_qr<T>(packed, r, couplings);
        copy_triangle<T>(r.left(pivots), packed.top(pivots).left(pivots), Part::upper);
        copy(r.cols_from(pivots), packed.top(pivots).cols_from(pivots));
        produce<T>(taus[i], [&](Matrix<T> out) {
          for (Index j = 0; j < pivots; ++j) out(j, 0) = q.tau(j);
        });
      });
    });
  });
}

void least_squares(Job& job, const Stack& a, const Stack& b, std::optional<double> rcond,
                   const LeastSquaresResults& results) {
  const Index m = a.first.rows, n = a.first.cols, k = b.first.cols;
  for_each_matrix(a, k + 4 * n + 64, [&](Index i) {
    const Scratch<double> residuals(k), values(std::min(m, n));
    produce<double>(results.x[i], [&](Matrix<double> x) {
      LeastSquares found{x, residuals.data(), values.data()};
      job.report(i, solve_least_squares(a[i], b[i], rcond, found));
      results.rank[i].as<std::int32_t>()(0, 0) = std::int32_t(found.rank);
      if (found.rank < n) fill(residuals.column(), kNaN<double>);
    });
    copy_out(values.column(), results.singular_values[i]);
    if (m > n) copy_out(residuals.column(), results.squared_residuals[i]);
  });
}

}  // namespace gramian::drivers
