#include "learn/leave_one_out.hpp"

#include "blas/rows.hpp"
#include "core/cancellation.hpp"
#include "learn/leverages.hpp"

namespace gramian {
namespace {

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
  const Leverages leverages(z, family);
  const Index height = leverages.height(), blocks = ceil_div(n, height);

  const auto add_block = [&](Index first, double* totals) {
    const Index count = std::min(height, n - first);
    const ScratchMatrix<double> fitted(fits, height), found(penalties, height),
        targets(count, y.cols, Order::column_major);
    const Scratch<double> weights(height, 1);
    if (z.x.weights) std::copy_n(z.x.weights + first, count, weights.data());
    copy<double>(y.row_range(first, first + count), targets);
    leverages.find(first, weights.data(), fitted, found);
    const Matrix<double> errors = fitted.left(count).transposed(),
                         factors = found.left(count).transposed();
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
    if (residuals.rows > 0) copy<double>(errors, residuals.row_range(first, first + count));
  };

  const Index parts = std::min(segment_count(leverages.work(), fits), blocks);
  const ScratchMatrix<double> totals(parts, round_up(fits, 8));
  fill<double>(totals, 0);
  parallel_for(parts, leverages.work(), [&](Index k) {
    for (Index b = blocks * k / parts; b < blocks * (k + 1) / parts; ++b, checkpoint())
      add_block(b * height, totals.at(k, 0));
  });
  std::fill_n(sums, fits, 0.0);
  for (Index k = 0; k < parts; ++k) add_scaled(sums, totals.at(k, 0), fits, 1.0);
}

}  // namespace gramian
