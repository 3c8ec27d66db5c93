// The squared error of a complete X. With G = VᵀV and B = XV, it is
//
//   ½ ‖X‖² − ⟨W, B⟩ + ½ ⟨WᵀW, G⟩,
//
// so one product with X pays for several steps on W, which cost k² a row.
#include <atomic>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "factor/cholesky.hpp"
#include "lowrank/gram_sweep.hpp"
#include "lowrank/nmf_products.hpp"
#include "lowrank/nmf_quadratic.hpp"
#include "lowrank/nmf_update.hpp"

namespace gramian::nmf {
namespace {

constexpr Index kBlock = 128;  // rows whose targets stay in the cache while they are used

class SquaresUpdate final : public RowUpdate {
 public:
  explicit SquaresUpdate(const Side& side) : side_(side), order_(side.model) {}

  double improve(Matrix<double> rows, ConstMatrix<double> other, bool measures) override {
    find_gram(other, gram_);
    const double per_row = double(side_.survey.positive) / double(rows.rows * rows.cols);
    const Index steps = Index(std::min(2 + per_row / 4, 10.0));
    const GramSweep sweep(gram(rows), rule(steps, 0, 0.1, order_.next(rows.cols)));
    const double overlap = step_blocks(rows, other, [&](Matrix<double> w, Matrix<double> b) {
      if (side_.model.solver == Solver::coordinates) sweep.improve(w, b);
      if (side_.model.solver == Solver::multiplicative) multiply_rows(w, b, steps);
      if (side_.model.solver == Solver::newton) newton_rows(w, b, 2);
    });
    return measures ? divergence(rows, other, overlap) + penalty_of(rows, side_.penalty) : 0;
  }

  // Sweeps crawl where components are nearly dependent, so there Newton's method ends the work.
  bool solve(Matrix<double> rows, ConstMatrix<double> other, double tolerance, double* loss) {
    find_gram(other, gram_);
    const bool is_hard = is_ill_conditioned(gram(other), side_.penalty.l2);
    const GramSweep sweep(gram(rows), rule(is_hard ? 20 : 200, tolerance, 0, {}));
    std::atomic<bool> is_settled = true;
    const double overlap = step_blocks(rows, other, [&](Matrix<double> w, Matrix<double> b) {
      if (sweep.improve(w, b).unsettled == 0 && !is_hard) return;
      if (!newton_rows(w, b, 50 + 5 * w.cols)) is_settled = false;
    });
    if (loss) *loss = divergence(rows, other, overlap);
    return is_settled;
  }

 private:
  SweepRule rule(Index sweeps, double tolerance, double slowdown,
                 std::span<const Index> order) const {
    return {side_.penalty.l1, side_.penalty.l2, true, sweeps, tolerance, slowdown, order};
  }

  ConstMatrix<double> gram(ConstMatrix<double> factor) const {
    return {gram_.data(), factor.cols, factor.cols, factor.row_stride, 1};
  }

  // Calls step(some rows, their targets), and returns ⟨W, B⟩ after it.
  double step_blocks(Matrix<double> rows, ConstMatrix<double> other,
                     FunctionRef<void(Matrix<double>, Matrix<double>)> step) {
    const Samples& x = side_.x;
    const Index width = rows.row_stride;
    // Columns are read a few at a time, each to its end, so that memory is walked in order.
    const bool is_deep = !x.is_sparse() && x.dense.as<double>().is_column_major() &&
                         (x.cols >= 256 || x.cols > x.rows);
    const Scratch<double> all(is_deep ? rows.rows * width : 0);
    if (is_deep) {
      multiply_deep(as_rows(all.data(), rows.rows, width), x.dense.as<const double>(),
                    padded(other), 64);
    }
    const double entry_work = is_deep ? 0 : double(width) * (x.is_sparse() ? 6 : 2);
    return sum_over_rows(x, entry_work, double(width * (8 * width + 100)), [&](Range range) {
      const Scratch<double> own(kBlock * width);
      double overlap = 0;
      for (Index first = range.begin; first < range.end; first += kBlock) {
        const Matrix<double> w = rows.row_range(first, std::min(first + kBlock, range.end));
        const Matrix<double> b = as_rows(is_deep ? &all[first * width] : own.data(), w.rows, width);
        if (!is_deep) multiply_samples(b, x.row_range({first, first + w.rows}), padded(other));
        step(w, b.left(w.cols));
        overlap += dot(w.data, b.data, b.size());
        if (first + kBlock < range.end) checkpoint();
      }
      return overlap;
    });
  }

  void multiply_rows(Matrix<double> w, ConstMatrix<double> b, Index steps) const {
    const Scratch<double> push(w.rows * w.row_stride);
    for (; steps > 0; --steps) {
      multiply(as_rows(push.data(), w.rows, w.row_stride), w, padded(gram(w)));
      rescale(w.data, b.data, push.data(), std::ssize(push), side_);
    }
  }

  // Returns whether every row reached its minimum, after which a step gains only rounding.
  bool newton_rows(Matrix<double> w, ConstMatrix<double> b, Index steps) const {
    const Index size = w.cols;
    const ScratchMatrix<double> hessian(size, size), gradients(w.rows, size);
    copy(gram(w), hessian.view());
    for (Index j = 0; j < size; ++j) hessian(j, j) += side_.penalty.l2;
    multiply(gradients.view(), w, hessian);
    BoundedQuadratic quadratic(size);
    bool is_settled = true;
    for (Index i = 0; i < w.rows; ++i) {
      double *const row = w.at(i, 0), *const gradient = gradients.at(i, 0);
      for (Index j = 0; j < size; ++j) gradient[j] += side_.penalty.l1 - b(i, j);
      bool is_done = false;
      double last = INFINITY;
      for (Index left = steps; left > 0 && !is_done; --left) {
        const double decrease = quadratic.newton_step(hessian, gradient, row);
        // Along dependent components, rounding offers the same small gain at every step.
        const bool is_shrinking = decrease < std::exchange(last, decrease) / 2;
        is_done = decrease <= (is_shrinking ? 1e-20 : 1e-15) * dot(row, b.at(i, 0), size);
      }
      is_settled &= is_done;
      if (size > 64) checkpoint();
    }
    return is_settled;
  }

  // The formula cancels when the fit is close. Then the errors are summed, unless X is too sparse.
  double divergence(ConstMatrix<double> rows, ConstMatrix<double> other, double overlap) {
    find_gram(rows, own_gram_);
    const double whole = side_.survey.squares / 2;
    const double loss = whole - overlap + dot(gram_.data(), own_gram_.data(), gram_.size()) / 2;
    if (loss >= 1e-7 * whole) return loss;
    const double places = double(side_.x.rows) * double(side_.x.cols);
    if (places <= 100 * double(side_.x.entries()) + 1e6) return divergence_of(side_, rows, other);
    return loss > 64 * kEpsilon<double> * whole ? loss : 0;
  }

  const Side& side_;
  SweepOrder order_;
  Vector gram_, own_gram_;  // with padded rows
};

}  // namespace

std::unique_ptr<RowUpdate> squares_update(const Side& side) {
  return std::make_unique<SquaresUpdate>(side);
}

ConstMatrix<double> find_gram(ConstMatrix<double> factor, Vector& entries) {
  entries.resize(factor.cols * factor.row_stride);
  const Matrix<double> gram = as_rows(entries.data(), factor.cols, factor.row_stride);
  multiply_deep(gram, factor.transposed(), padded(factor), kBlock);
  return gram.left(factor.cols);
}

bool is_ill_conditioned(ConstMatrix<double> gram, double l2) {
  const ScratchMatrix<double> shifted(gram.rows, gram.rows);
  copy(gram, shifted.view());
  for (Index j = 0; j < gram.rows; ++j) {
    const double curvature = shifted(j, j) + l2;
    shifted(j, j) = curvature > 0 ? curvature * (1 - 1e-3) : 1;
  }
  return !factor_cholesky(shifted.view());
}

bool solve_squares(const Side& side, Matrix<double> rows, ConstMatrix<double> other,
                   double tolerance, double* divergence) {
  return SquaresUpdate(side).solve(rows, other, tolerance, divergence);
}

}  // namespace gramian::nmf
