#include "learn/leave_one_out.hpp"

#include "blas/rows.hpp"
#include "core/cancellation.hpp"

namespace gramian {
namespace {

void square_entries(Matrix<double> a) {
  const Matrix<double> lines = a.col_stride == 1 ? a : a.transposed();
  for (Index i = 0; i < lines.rows; ++i) {
    double* const line = lines.at(i, 0);
    for_each_vector<double>(0, lines.cols, [&](Index j, auto lanes) {
      const Vec<double> v = lanes.load(line + j);
      lanes.store(line + j, v * v);
    });
  }
}

// Turns the leverages of unit weights into 1 / slack, or into zeros in a doubtful row.
void invert_slacks(Matrix<double> leverages, Values weights, double base, bool* is_doubtful) {
  const Index n = leverages.rows;
  const Scratch<double> least(n, 1);
  for (Index a = 0; a < leverages.cols; ++a) {
    double* const column = leverages.at(0, a);
    for_each_vector<double>(0, n, [&](Index i, auto lanes) {
      const Vec<double> slack = 1.0 - lanes.load(&weights[i]) * (lanes.load(column + i) + base);
      lanes.store(&least[i], xsimd::min(lanes.load(&least[i]), slack));
      lanes.store(column + i, 1.0 / slack);
    });
  }
  for (Index i = 0; i < n; ++i) {
    if ((is_doubtful[i] = !(least[i] > kLeastSlack))) fill(leverages.row(i), 0);
  }
}

}  // namespace

void leave_one_out(const Centred& z, ConstMatrix<double> y, const RidgeFamily& family, double* sums,
                   Matrix<double> residuals, bool* is_doubtful) {
  const Index n = z.x.rows, penalties = family.diagonals.cols, fits = family.coef.cols;
  const Projection projection(z, family.basis);

  // Samples run along the lanes, which they fill however few the penalties are.
  const auto add_block = [&](Index first, Index count, double* totals) {
    const ScratchMatrix<double> t(count, family.basis.cols,
                                  z.x.is_sparse() ? Order::row_major : Order::column_major);
    const ScratchMatrix<double> errors(count, fits, Order::column_major),
        factors(count, penalties, Order::column_major), targets(count, y.cols, Order::column_major);
    const Scratch<double> weights(count, 1);
    if (z.x.weights) std::copy_n(z.x.weights + first, count, weights.data());
    copy<double>(y.row_range(first, first + count), targets);
    projection.apply(first, t);
    multiply<double>(errors, t, family.coef);
    square_entries(t);
    multiply<double>(factors, t, family.diagonals);
    invert_slacks(factors, weights, family.base_leverage, is_doubtful + first);
    for (Index c = 0; c < fits; ++c) {
      const double *target = targets.at(0, c / penalties), *factor = factors.at(0, c % penalties);
      double* const error = errors.at(0, c);
      totals[c] += fold_sum<double>(count, [&](Vec<double> sum, Index i, auto lanes) {
        const Vec<double> e =
            (lanes.load(target + i) - lanes.load(error + i)) * lanes.load(factor + i);
        lanes.store(error + i, e);
        return mul_add(lanes.load(&weights[i]) * e, e, sum);
      });
    }
    if (residuals.rows > 0) copy<double>(errors.view(), residuals.row_range(first, first + count));
  };

  const Index parts = std::min(segment_count(projection.work(), fits), ceil_div(n, 128));
  const ScratchMatrix<double> totals(parts, round_up(fits, 8));
  fill<double>(totals, 0);
  parallel_for(parts, projection.work(), [&](Index k) {
    const Index end = n * (k + 1) / parts, step = Projection::kRows;
    for (Index first = n * k / parts; first < end; first += step, checkpoint())
      add_block(first, std::min(step, end - first), totals.at(k, 0));
  });
  std::fill_n(sums, fits, 0.0);
  for (Index k = 0; k < parts; ++k) add_scaled(sums, totals.at(k, 0), fits, 1.0);
}

}  // namespace gramian
