#include "solve/least_squares.hpp"

#include "blas/rows.hpp"
#include "factor/condition.hpp"
#include "factor/qr.hpp"
#include "factor/tall_qr.hpp"
#include "simd/lanes.hpp"
#include "solve/minimum_norm.hpp"
#include "solve/refinement.hpp"
#include "spectral/svd.hpp"

namespace gramian {
namespace {

constexpr double kEps = kEpsilon<double>;

double default_cutoff(AnyMatrix a, Cutoff cutoff) {
  return std::max(kEps * double(std::max(a.rows, a.cols)), cutoff.least);
}

Index count_above(std::span<const double> values, double rcond) {
  return std::count_if(values.begin(), values.end(),
                       [&](double s) { return s > rcond * values[0]; });
}

// The norm of each column of `m`, which has those of A; or zero for a column that is rounding
// noise, being negligible both beside the largest and beside 1.
void measure_columns(ConstMatrix<double> m, AnyMatrix a, Cutoff cutoff, std::span<double> norms) {
  visit_rows_in_parallel<double>(
      m.transposed(), [&](Index j, const double* column) { norms[j] = norm(column, m.rows); });
  const double largest = max_abs(norms.data(), m.cols), ones = std::sqrt(double(a.rows));
  const double noise = default_cutoff(a, cutoff) * std::min(largest, ones);
  for (double& norm : norms) norm = norm > noise ? norm : 0;
}

Verdict solve_tall(AnyMatrix a, AnyMatrix b, Cutoff cutoff, LeastSquares& result) {
  const Index n = a.cols;
  const ScratchMatrix<double> top(n, n + b.cols);
  const Matrix<double> r = top.left(n), c = top.cols_from(n);
  reduce_rows<double>(a, b, top, result.squared_residuals);
  if (!is_finite(r)) return {Verdict::non_finite};

  const Scratch<double> norms(n);
  measure_columns(r, a, cutoff, norms);
  singular_values(r, result.singular_values);
  double condition = result.singular_values[0] / result.singular_values[n - 1];
  if (!(condition < kWellConditioned)) condition = scaled_condition(r, norms);
  const bool plainly_full = has_plainly_full_rank(condition, n, default_cutoff(a, cutoff));
  result.rank = cutoff.rcond ? count_above({result.singular_values, std::size_t(n)}, *cutoff.rcond)
                : plainly_full
                    ? n
                    : solve_minimum_norm(r, c, norms, default_cutoff(a, cutoff), result.x);
  if (result.rank < n) return {};
  copy(c, result.x);
  solve(upper(r), result.x);
  refine_least_squares(a, b, r, condition, result.x);
  return {};
}

// With Aᵀ = QR and full rank, the answer is Q R⁻ᵀ B.
Verdict solve_wide(AnyMatrix a, AnyMatrix b, Cutoff cutoff, LeastSquares& result) {
  const Index m = a.rows, n = a.cols;
  const double* const s = result.singular_values;
  const Scratch<double> norms(n);
  {
    const ScratchMatrix<double> vectors(n, m), r(m, m);
    const Couplings<double> couplings(m);
    copy<double>(a.transposed(), vectors);
    const Reflectors<double> q = factor_qr<double>(vectors, r, couplings);
    if (!is_finite(r.view())) return {Verdict::non_finite};

    copy(b, result.x.top(m));
    fill(result.x.rows_from(m), 0);
    solve(upper(r.view()).transposed(), result.x.top(m));
    q.apply(result.x);
    singular_values(r.view(), result.singular_values);
  }
  // Columns of very different sizes make A look ill-conditioned and cost that formula its digits.
  result.rank = count_above({s, std::size_t(m)}, cutoff.rcond.value_or(1e-5));
  if (cutoff.rcond || result.rank == m) return {};

  const ScratchMatrix<double> whole(m, n + b.cols);
  copy(a, whole.left(n));
  copy(b, whole.cols_from(n));
  measure_columns(whole.left(n), a, cutoff, norms);
  result.rank = solve_minimum_norm(whole.left(n), whole.cols_from(n), norms,
                                   default_cutoff(a, cutoff), result.x);
  return {};
}

}  // namespace

Verdict solve_least_squares(AnyMatrix a, AnyMatrix b, Cutoff cutoff, LeastSquares& result) {
  result.rank = 0;
  if (a.size() == 0) {
    fill(result.x, 0);
    reduce_rows<double>(a.block(0, 0, a.rows, 0), b, {nullptr, 0, b.cols},
                        result.squared_residuals);
    return {};
  }
  const auto solve = a.rows >= a.cols ? solve_tall : solve_wide;
  const Verdict verdict = solve(a, b, cutoff, result);
  const double top = verdict.kind == Verdict::sound ? result.singular_values[0] : kLargest<double>;
  if (top == 0 || lanes::is_safe(top) || !is_finite(a)) return verdict;

  // At either end of the range, both sides are moved towards the middle.
  const double factor = top < 1 ? 0x1p200 : 0x1p-200;
  const ScratchMatrix<double> both(a.rows, a.cols + b.cols);
  copy(a, both.left(a.cols));
  copy(b, both.cols_from(a.cols));
  for (Index i = 0; i < a.rows; ++i) scale(both.at(i, 0), both.cols, factor);
  solve(both.left(a.cols), both.cols_from(a.cols), cutoff, result);
  scale(result.singular_values, std::min(a.rows, a.cols), 1 / factor);
  for (Index k = 0; k < b.cols; ++k)
    result.squared_residuals[k] = result.squared_residuals[k] / factor / factor;
  return {};
}

}  // namespace gramian
