#include "factor/reflection.hpp"
#include "learn/ridge_problem.hpp"
#include "solve/minimum_norm.hpp"

namespace gramian::ridge {

// The dual form: w = Xᵀ (X Xᵀ + alpha I)⁻¹ y, where the condition allows. Otherwise the shortest
// solution of [X √alpha I] (w, e) = y, which is the same thing.
const char* solve_wide(const Problem& problem, const ColumnSummary& summary) {
  const Index first = problem.intercept, n = problem.x.rows, p = problem.x.cols, k = problem.y.cols,
              m = n - first;
  const ScratchMatrix<double> all(n, first + p + k);
  load_weighted(problem.x, problem.intercept, 0, all.left(first + p));
  copy(problem.y, all.cols_from(first + p));
  weigh_rows(problem.x, 0, all.cols_from(first + p));
  if (first) {
    Vector v(n), overlaps(all.cols);
    copy(all.col(0), column_view(v.data(), n));
    const double tau = make_reflection(v.data(), n).tau;
    multiply(column_view(overlaps.data(), all.cols), all.transposed(), column_view(v.data(), n));
    parallel_rows(n, all.cols, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        add_scaled(all.at(i, 0), overlaps.data(), all.cols, -tau * v[i]);
    });
  }
  const Matrix<double> x = all.corner(first).left(p), y = all.corner(first).cols_from(p);
  for (Index j = 0; first && j < p; ++j) {
    if (!summary.varies(j)) fill(x.col(j), 0);
  }

  const ScratchMatrix<double> kernel(m, m), dual(m, k), step(m, k), w(p + m, k);
  multiply<double>(kernel, x, x.transposed(), Part::lower);
  for (Index i = 0; i < m; ++i) kernel(i, i) += problem.alpha;
  const double condition = m > 0 ? factor_and_estimate(kernel) : 1;
  const bool is_dual = condition < kRefinableCondition;
  Index rank = m;
  fill<double>(w, 0);
  fill<double>(dual, 0);
  for (int pass = 0; is_dual && pass < 1 + (condition > kSafeCondition) + (condition > 1e6);
       ++pass) {
    for (Index i = 0; i < m; ++i) {
      for (Index c = 0; c < k; ++c) step(i, c) = y(i, c) - problem.alpha * dual(i, c);
    }
    if (pass > 0) subtract_product<double>(step, x, w.top(p));
    solve_cholesky(kernel.view(), step.view());
    for (Index i = 0; i < m; ++i) add_scaled(dual.at(i, 0), step.at(i, 0), k, 1.0);
    gemm(w.top(p), Update::add, x.transposed(), step.view());
  }
  if (!is_dual) {
    const Index extra = problem.alpha > 0 ? m : 0;
    const ScratchMatrix<double> widened(m, p + extra);
    copy(x, widened.left(p));
    fill(widened.cols_from(p), 0);
    fill(widened.cols_from(p).diagonal(), std::sqrt(problem.alpha));
    Vector norms = noise_norms(problem, summary);
    norms.resize(p + extra, std::sqrt(problem.alpha));
    rank = solve_minimum_norm(widened, y, norms, problem.cutoff(), w.top(p + extra));
  }
  finish(problem, all, w);
  if (problem.diagnosis) {
    keep_only<double>(kernel, Part::lower);
    *problem.diagnosis = {
        rank, singular_values_of(is_dual ? kernel.view() : x, std::min(n, p)), {}, {}};
  }
  return is_dual ? "dual-cholesky" : "qr";
}

}  // namespace gramian::ridge
