#include "factor/update.hpp"
#include "learn/ridge_problem.hpp"
#include "solve/minimum_norm.hpp"
#include "solve/refinement.hpp"

namespace gramian::ridge {
namespace {

// R of the weighted [1 X], from the Cholesky factor of the Gram matrix of [Z 1]. Moving the ones to
// the front centres the other columns, which is a downdate.
void diagnose_from_factor(const Design& z, ConstMatrix<double> l, Diagnosis& diagnosis) {
  const Index d = z.cols, p = z.x.cols, first = z.has_intercept;
  diagnosis.triangle.resize(d * d);
  const Matrix<double> r = as_rows(diagnosis.triangle.data(), d, d), centred = r.corner(first);
  copy(l.block(0, 0, p, p).transposed(), centred, Part::upper);
  Vector v(p);
  for (Index j = 0; first && j < p; ++j) {
    r(0, 0) = std::sqrt(z.summary.weight);
    r(0, 1 + j) = r(0, 0) * z.summary.mean[j];
    v[j] = r(0, 0) * (z.summary.mean[j] - z.shifts[j]) * z.scales[j];
  }
  if (max_abs(v.data(), p) > 0) downdate_cholesky(centred, v.data());
  for (Index j = 0; j < p; ++j) v[j] = 1 / z.scales[j];
  scale_cols(centred, v.data());
  diagnosis.rank = p;
  if (!z.x.is_sparse()) diagnosis.singular_values = singular_values_of(centred, p);
}

void diagnose(const Problem& problem, ConstMatrix<double> r, Index rank, Vector errors) {
  if (!problem.diagnosis) return;
  const Index d = r.rows, p = problem.x.cols;
  *problem.diagnosis = {rank, {}, Vector(d * d), std::move(errors)};
  copy(r, as_rows(problem.diagnosis->triangle.data(), d, d));
  if (!problem.x.is_sparse())
    problem.diagnosis->singular_values = singular_values_of(r.corner(d - p), p);
}

}  // namespace

Moments::Moments(const Problem& problem, const Design& z)
    : levels(weighted_means(problem, z.summary.weight)),
      y(z.rows, problem.y.cols, Order::column_major),
      gram(z.cols + y.cols, z.cols + y.cols) {
  for (Index c = 0; c < y.cols; ++c) {
    for (Index i = 0; i < z.rows; ++i) y(i, c) = problem.y(i, c) - levels[c];
  }
  z.gram(z.x.weights, y, gram);
}

Index solve_shortest(const Problem& problem, ConstMatrix<double> top, Values norms,
                     Matrix<double> w) {
  const ConstMatrix<double> centred = top.corner(problem.intercept);
  return solve_minimum_norm(centred.left(w.rows), centred.cols_from(w.rows), norms,
                            problem.cutoff(), w);
}

void finish_deficient(const Problem& problem, ConstMatrix<double> top, ConstMatrix<double> w,
                      Index rank, Vector errors) {
  finish(problem, top, w);
  const ConstMatrix<double> centred = top.corner(problem.intercept);
  const ScratchMatrix<double> left(w.rows, w.cols, Order::column_major);
  copy<double>(centred.cols_from(w.rows), left);
  subtract_product<double>(left, centred.left(w.rows), w);
  for (Index c = 0; c < w.cols; ++c) errors[c] += dot(left.at(0, c), left.at(0, c), w.rows);
  diagnose(problem, top.left(top.rows), rank, std::move(errors));
}

bool try_cholesky(const Problem& problem, const Design& z, const Moments& moments) {
  const Index d = z.cols, p = z.x.cols, k = problem.y.cols;
  const Matrix<double> y = moments.y;
  const auto [gram, unused, products, squares] = moments.gram.split(d);
  const ScratchMatrix<double> l(d, d);
  copy<double>(gram, l, Part::lower);
  for (Index j = 0; j < p; ++j) {
    // Whether a column is noise, or dependent within its own rounding, is for QR to say.
    const double size = z.summary.root_mean_square(j) * z.scales[j];
    if (problem.alpha == 0 &&
        !(size > 0 && size * problem.cutoff() < 1e-6 && z.scales[j] * problem.cutoff() < 1))
      return false;
    l(j, j) += z.scales[j] > 0 ? problem.alpha * z.scales[j] * z.scales[j] : 1;
  }
  const double condition = factor_and_estimate(l);
  if (!(condition < kRefinableCondition)) return false;

  Vector coefficients(d * k), correction(d * k), errors(k);
  const Matrix<double> u = as_rows(coefficients.data(), d, k),
                       step = as_rows(correction.data(), d, k);
  copy(products.transposed(), u);
  solve_cholesky(l.view(), u);
  bool cancels = false;
  for (Index c = 0; problem.diagnosis && c < k; ++c) {
    errors[c] = squares(c, c);
    for (Index j = 0; j < d; ++j) errors[c] -= products(c, j) * u(j, c);
    cancels |= errors[c] < 1e-5 * squares(c, c);
  }
  const int steps = condition > 1e6 ? 2 : condition > kSafeCondition || cancels ? 1 : 0;
  for (int i = 0; i < steps; ++i) {
    const bool is_last = i + 1 == steps;
    const auto to_residuals = [&](Range rows, double* block) {
      for (Index r = rows.begin; r < rows.end; ++r) {
        for (Index c = 0; c < k; ++c, ++block) {
          const double residual = y(r, c) - *block;
          *block = z.x.weight(r) * residual;
          if (is_last) y(r, c) = *block * residual;
        }
      }
    };
    z.sweep(u.data, k, to_residuals, step.data);
    for (Index j = 0; j < p; ++j)
      add_scaled(step.at(j, 0), u.at(j, 0), k, -problem.alpha * z.scales[j] * z.scales[j]);
    solve_cholesky(l.view(), step);
    add_scaled(u.data, step.data, d * k, 1.0);
    for (Index c = 0; is_last && c < k; ++c) errors[c] = sum_abs(y.at(0, c), z.rows);
  }

  z.to_user(coefficients, problem.model);
  add_scaled(problem.model.intercept, moments.levels.data(), k, 1.0);
  if (!problem.diagnosis) return true;
  diagnose_from_factor(z, l, *problem.diagnosis);
  problem.diagnosis->squared_residuals = errors;
  return true;
}

void solve_by_qr(const Problem& problem, const ColumnSummary& summary) {
  const Samples& x = problem.x;
  const Index first = problem.intercept, p = x.cols, d = first + p, k = problem.y.cols;
  const Index height = x.rows + (problem.alpha > 0 ? p : 0);
  // The penalty is p more rows, with √alpha on their diagonal.
  const auto load_rows = [&](Index begin, Matrix<double> block, bool targets) {
    const Index own = std::clamp<Index>(x.rows - begin, 0, block.rows);
    if (own > 0 && !targets) load_weighted(x, problem.intercept, begin, block.top(own));
    if (own > 0 && targets)
      copy(problem.y.row_range(begin, begin + own), block.top(own)),
          weigh_rows(x, begin, block.top(own));
    fill(block.rows_from(own), 0);
    for (Index i = own; !targets && i < block.rows; ++i)
      block(i, first + begin + i - x.rows) = std::sqrt(problem.alpha);
  };
  const auto load_a = [&](Index begin, Matrix<double> block) { load_rows(begin, block, false); };
  const auto load_b = [&](Index begin, Matrix<double> block) { load_rows(begin, block, true); };
  const RowSource<double> a(height, d, load_a), b(height, k, load_b);

  const ScratchMatrix<double> top(d, d + k), w(d, k);
  const Matrix<double> r = top.left(d), c = top.cols_from(d);
  Vector errors(k), norms = noise_norms(problem, summary);
  reduce_rows<double>(a, b, top, errors.data());
  for (double& norm : norms)
    norm = problem.alpha > 0 ? std::hypot(norm, std::sqrt(problem.alpha)) : norm;
  if (first) norms.insert(norms.begin(), std::sqrt(summary.weight));

  const double condition = scaled_condition(r, norms);
  if (!has_plainly_full_rank(condition, d, problem.cutoff())) {
    const Index rank =
        solve_shortest(problem, top, Values(norms).subspan(first), w.rows_from(first));
    if (rank < p) return finish_deficient(problem, top, w.rows_from(first), rank, errors);
  }
  copy<double>(c, w);
  solve(upper(r), w.view());
  refine_least_squares(a, b, r, condition, w);
  copy(w.rows_from(first).transposed(), problem.model.coef);
  for (Index j = 0; j < k; ++j) problem.model.intercept[j] = first ? w(0, j) : 0;
  diagnose(problem, r, p, errors);
}

}  // namespace gramian::ridge
