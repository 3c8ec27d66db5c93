// A few steps of the active-set method finish a sparse answer. Otherwise block pivoting on AᵀA
// changes many variables at once, and its answer stands only if A itself confirms it. What is left,
// the ill-conditioned, goes back to the active-set method, on the R of A if that is smaller.
#include "programs/squares.hpp"

#include "blas/copy.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "factor/cholesky.hpp"
#include "factor/tall_qr.hpp"
#include "programs/algebra.hpp"

namespace gramian::programs {
namespace {

constexpr Index kLeastForBlocks = 24;
constexpr Index kColumnsPerEarlyStep = 40;  // these steps then cost about half of what AᵀA does
constexpr double kLeastPivot = 1e-3;

class BlockPivoting {
 public:
  BlockPivoting(const BoundedSquares& problem, const double* x)
      : problem_(problem),
        n_(problem.columns.rows),
        gram_(n_, n_),
        factor_(n_, n_),
        x_(x, x + n_),
        moments_(n_),
        pulls_(n_),
        is_free_(n_) {
    multiply(gram_.view(), problem.columns, problem.columns.transposed(), Part::lower);
    mirror_lower(gram_.view());
    apply(moments_.data(), Update::assign, problem.columns, problem.b);
    for (Index j = 0; j < n_; ++j) is_free_[j] = problem.lower[j] < x[j] && x[j] < problem.upper[j];
  }

  void run(Index most_iterations, double* x, BoundedFit& fit) {
    pull_by_gram(), exchange(0, 0);
    Index fewest = n_ + 1;
    for (int patience = 3; patience > 0 && fit.iterations < most_iterations; checkpoint()) {
      ++fit.iterations;
      if (!factor()) return;
      pull_by_gram(), correct(), pull_by_gram();
      Index changes = exchange(1e-9, 1e-12);
      if (changes == 0) {
        pull_by_data();
        if (correct() > 1e-7 * largest(x_)) return;
        pull_by_data(), correct();
        changes = exchange(1e-14, 2e-15);
      }
      if (changes == 0) {
        for (Index j = 0; j < n_; ++j)
          x[j] = std::clamp(x_[j], problem_.lower[j], problem_.upper[j]);
        fit.converged = true;
        return;
      }
      patience = changes < fewest ? 3 : patience - 1;
      fewest = std::min(fewest, changes);
    }
  }

 private:
  void pull_by_gram() {
    pulls_ = moments_;
    apply(pulls_.data(), Update::subtract, gram_.view(), x_.data());
  }

  void pull_by_data() {
    const Scratch<double> r(problem_.columns.cols);
    problem_.residual(x_.data(), r.data());
    apply(pulls_.data(), Update::assign, problem_.columns, r.data());
  }

  Matrix<double> free_block() const { return factor_.block(0, 0, free_.size(), free_.size()); }

  bool factor() {
    free_.clear();
    for (Index j = 0; j < n_; ++j) {
      if (is_free_[j]) free_.push_back(j);
    }
    const Matrix<double> l = free_block();
    for (Index s = 0; s < l.rows; ++s) {
      for (Index t = 0; t <= s; ++t) l.at(s, 0)[t] = gram_.at(free_[s], 0)[free_[t]];
    }
    if (!l.empty() && !factor_cholesky(l)) return false;
    for (Index s = 0; s < l.rows; ++s) {
      if (l(s, s) < kLeastPivot) return false;
    }
    return true;
  }

  // Moves the free variables until nothing pulls them. Returns the largest move.
  double correct() {
    const Scratch<double> step(std::ssize(free_));
    for (Index t = 0; const Index j : free_) step[t++] = pulls_[j];
    substitute(lower(free_block()), step.data());
    substitute(lower(free_block()).transposed(), step.data());
    for (Index t = 0; const Index j : free_) x_[j] += step[t++];
    return largest(step);
  }

  // Fixes the variables that are out of bounds, and frees those pulled in. Returns how many.
  Index exchange(double x_noise, double pull_noise) {
    const double size = std::max(largest(x_), largest(moments_));
    Index changes = 0;
    for (Index j = 0; j < n_; ++j) {
      const double within = std::clamp(x_[j], problem_.lower[j], problem_.upper[j]);
      if (is_free_[j]
              ? std::abs(within - x_[j]) > x_noise * size
              : std::abs(pulls_[j]) > pull_noise * size && problem_.yields(j, x_[j], pulls_[j]))
        x_[j] = within, is_free_[j] ^= 1, ++changes;
    }
    return changes;
  }

  const BoundedSquares& problem_;
  const Index n_;
  const ScratchMatrix<double> gram_, factor_;
  Vector x_, moments_, pulls_;
  List<char> is_free_;
  List<Index> free_;
};

void solve_scaled(const BoundedSquares& problem, Index most_iterations, double* x,
                  BoundedFit& fit) {
  const Index n = problem.columns.rows, m = problem.columns.cols;
  if (4 * m < 3 * n || (n < kLeastForBlocks && m * n < 1500))
    return solve_by_active_set(problem, most_iterations, x, fit);
  if (n >= 3 * kColumnsPerEarlyStep)
    solve_by_active_set(problem, std::min(most_iterations, n / kColumnsPerEarlyStep), x, fit);
  if (!fit.converged) BlockPivoting(problem, x).run(most_iterations, x, fit);
  if (fit.converged) return;
  if (m < 2 * n) return solve_by_active_set(problem, most_iterations, x, fit);

  const ScratchMatrix<double> top(n, n + 1), reduced(n + 1, n);
  double leftover;
  reduce_rows<double>(AnyMatrix(problem.columns.transposed()), AnyMatrix(column_view(problem.b, m)),
                      top, &leftover);
  copy(top.transposed(), reduced.view());
  solve_by_active_set({reduced.top(n), reduced.at(n, 0), problem.lower, problem.upper},
                      most_iterations, x, fit);
}

}  // namespace

void BoundedSquares::residual(const double* x, double* r) const {
  std::copy_n(b, columns.cols, r);
  for (Index j = 0; j < columns.rows; ++j) {
    if (x[j] != 0) add_scaled(r, columns.at(j, 0), columns.cols, -x[j]);
  }
}

BoundedFit fit_within_bounds(AnyMatrix a, AnyMatrix b, Values lower, Values upper,
                             Index most_iterations, double* x) {
  const Index m = a.rows, n = a.cols;
  const ScratchMatrix<double> columns(n + 1, m);
  const Scratch<double> factors(n + 1), low(n, 0), high(n, kInfinity), r(m);
  copy(a, columns.top(n).transposed()), copy(b, columns.row(n).transposed());
  parallel_rows(n + 1, m, [&](Index begin, Index end) {
    for (Index j = begin; j < end; ++j) {
      const double length = norm(columns.at(j, 0), m);
      factors[j] = std::isfinite(length) ? unit_scale(length) : kNaN<double>;
      scale(columns.at(j, 0), m, factors[j]);
    }
  });
  BoundedFit fit;
  if (!(fit.finite = all_finite(factors.data(), n + 1))) return fit;

  for (Index j = 0; j < n; ++j) {
    const double factor = factors[n] / factors[j];
    if (!lower.empty()) low[j] = lower[j] * factor, high[j] = upper[j] * factor;
    x[j] = std::min(std::max(0., low[j]), high[j]);
  }
  const BoundedSquares problem{columns.top(n), columns.at(n, 0), low.data(), high.data()};
  solve_scaled(problem, most_iterations, x, fit);
  problem.residual(x, r.data());
  fit.residual_norm = norm(r.data(), m) / factors[n];
  for (Index j = 0; j < n; ++j) x[j] = x[j] * factors[j] / factors[n];
  return fit;
}

}  // namespace gramian::programs
