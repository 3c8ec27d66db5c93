#include "learn/row_space.hpp"

#include "blas/rows.hpp"
#include "blas/trsm.hpp"
#include "learn/hessian_factor.hpp"

namespace gramian {

RowSpace::RowSpace(const Samples& x, std::span<const Index> kept, Values means)
    : room_(x.rows, x.cols),
      l_(std::ssize(kept), std::ssize(kept)),
      rows_(room_.top(l_.rows)),
      couplings_(l_.rows) {
  const Index n = l_.rows;
  copy_visiting<double>(x.dense, room_, [&](Index, double* row) {
    add_scaled(row, means.data(), std::ssize(means), -1.0);
  });
  for (Index i = 0; i < n; ++i) {
    if (kept[i] != i) std::copy_n(room_.at(kept[i], 0), x.cols, rows_.at(i, 0));
  }
  multiply<double>(l_, rows_, rows_.transposed(), Part::lower);
  // Centred rows are dependent. A constant column mends that, and the intercept leaves it idle.
  double constant = 0;
  for (Index i = 0; i < n && !means.empty(); ++i) constant += l_(i, i) / double(n * n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) l_(i, j) += constant;
  }
  if (factor_and_estimate(l_) < 1e5) {
    keep_only<double>(l_, Part::lower);
  } else {
    q_ = factor_qr<double>(rows_.transposed(), l_.transposed(), couplings_);
  }
}

void RowSpace::project(ConstMatrix<double> w, Matrix<double> v) const {
  const ScratchMatrix<double> work(w.rows, w.cols, Order::column_major);
  copy<double>(w, work);
  bool is_zero = true;
  for (Index c = 0; c < w.cols; ++c) is_zero &= max_abs(work.at(0, c), w.rows) == 0;
  if (is_zero) return fill(v, 0);
  if (q_) {
    q_->apply(work, Transpose::yes);
    return copy(work.top(v.rows), v);
  }
  multiply<double>(v, rows_, work);
  solve(lower(l_.view()), v);
}

void RowSpace::expand(ConstMatrix<double> v, Matrix<double> w) const {
  const ScratchMatrix<double> work(q_ ? w.rows : v.rows, w.cols);
  fill<double>(work, 0);
  copy(v, work.top(v.rows));
  if (q_) {
    q_->apply(work);
    return copy(work.view(), w);
  }
  solve(lower(l_.view()).transposed(), work.view());
  multiply<double>(w, rows_.transposed(), work);
}

}  // namespace gramian
