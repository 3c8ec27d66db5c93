#include "learn/ridge.hpp"

#include "blas/rows.hpp"
#include "factor/cholesky.hpp"
#include "factor/condition.hpp"
#include "factor/reflection.hpp"
#include "factor/tall_qr.hpp"
#include "iterative/krylov.hpp"
#include "solve/minimum_norm.hpp"
#include "solve/refinement.hpp"
#include "spectral/singular_values.hpp"

namespace gramian {
namespace {

// Of a Gram matrix with a unit diagonal. Cholesky loses this factor of accuracy, and each step of
// refinement wins back as much as is left.
constexpr double kSafeCondition = 1e3, kRefinableCondition = 1e9;
constexpr Index kFewEntries = 2048;  // here QR is as quick, and its last digits come free

struct Problem {
  const Samples& x;
  ConstMatrix<double> y;
  bool intercept;
  double alpha;
  Coefficients model;
  Diagnosis* diagnosis;

  double cutoff() const { return kEpsilon<double> * double(std::max(x.rows, x.cols)); }
};

void weigh_rows(const Samples& x, Index first, Matrix<double> block) {
  if (!x.weights) return;
  const Scratch<double> roots(block.rows);
  for (Index i = 0; i < block.rows; ++i) roots[i] = std::sqrt(x.weights[first + i]);
  scale_rows(block, roots.data());
}

// Rows of the weighted [1 X].
void load_weighted(const Samples& x, bool intercept, Index first, Matrix<double> block) {
  fill(block.left(intercept), 1);
  x.load(first, block.cols_from(intercept));
  weigh_rows(x, first, block);
}

Vector singular_values_of(ConstMatrix<double> m, Index count) {
  const Index n = std::min(m.rows, m.cols);
  const ScratchMatrix<double> square(n, n);
  m.rows == m.cols ? copy<double>(m, square)
                   : reduce_rows<double>(m.rows > m.cols ? m : m.transposed(), square);
  Vector values(std::max(count, n));
  singular_values(square, values.data());
  values.resize(count);
  return values;
}

// Factors a symmetric matrix, and returns the condition that it has with a unit diagonal.
double factor_and_estimate(Matrix<double> a) {
  const Scratch<double> factors(a.rows);
  for (Index i = 0; i < a.rows; ++i) factors[i] = 1 / std::sqrt(a(i, i));
  if (!all_finite(factors.data(), a.rows) || !factor_cholesky(a)) return INFINITY;
  const ScratchMatrix<double> unit(a.rows, a.rows);
  copy<double>(a, unit, Part::lower);
  scale_rows<double>(unit, factors.data());
  return std::pow(smallest_singular_value(lower(unit.view()), factors), -2);
}

Vector weighted_means(const Problem& problem, double weight) {
  Vector means(problem.y.cols);
  for (Index c = 0; problem.intercept && c < problem.y.cols; ++c) {
    for (Index i = 0; i < problem.x.rows; ++i) means[c] += problem.x.weight(i) * problem.y(i, c);
    means[c] /= weight;
  }
  return means;
}

// R of the weighted [1 X], from the Cholesky factor of the Gram matrix of [Z 1].
void diagnose_from_factor(const Design& z, ConstMatrix<double> l, Diagnosis& diagnosis) {
  const Index d = z.cols, p = z.x.cols, first = z.has_intercept;
  const ScratchMatrix<double> rows(d, d);
  fill<double>(rows, 0);
  for (Index i = 0; i < d; ++i) {
    if (first) rows(i, 0) = l(p, i);
    for (Index j = i; j < p; ++j) rows(i, first + j) = l(j, i) / z.scales[j];
  }
  diagnosis.triangle.resize(d * d);
  const Matrix<double> r = as_rows(diagnosis.triangle.data(), d, d);
  reduce_rows<double>(rows.view(), r);
  for (Index j = 0; first && j < p; ++j) r(0, 1 + j) += r(0, 0) * z.shifts[j];
  diagnosis.rank = p;
  diagnosis.singular_values = singular_values_of(r.corner(first), p);
}

bool try_cholesky(const Problem& problem, const Design& z) {
  const Index d = z.cols, p = z.x.cols, k = problem.y.cols;
  const Vector means = weighted_means(problem, z.summary.weight);
  const ScratchMatrix<double> y(z.rows, k, Order::column_major), gram(d + k, d + k);
  for (Index c = 0; c < k; ++c) {
    for (Index i = 0; i < z.rows; ++i) y(i, c) = problem.y(i, c) - means[c];
  }
  z.gram(z.x.weights, y, gram);
  const auto [l, unused, products, squares] = gram.split(d);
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
  solve_cholesky(l, u);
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
    solve_cholesky(l, step);
    add_scaled(u.data, step.data, d * k, 1.0);
    for (Index c = 0; is_last && c < k; ++c) errors[c] = sum_abs(y.at(0, c), z.rows);
  }

  z.to_user(coefficients, problem.model);
  add_scaled(problem.model.intercept, means.data(), k, 1.0);
  if (!problem.diagnosis) return true;
  diagnose_from_factor(z, l, *problem.diagnosis);
  problem.diagnosis->squared_residuals = errors;
  return true;
}

// `top` is Qᵀ[1 X Y] for a Q whose first column spans the ones, so that below the first row X and Y
// are centred. Writes the model, given coefficients that fit those rows.
void finish(const Problem& problem, ConstMatrix<double> top, ConstMatrix<double> w) {
  const Index p = problem.x.cols;
  copy(w.top(p).transposed(), problem.model.coef);
  for (Index c = 0; c < w.cols; ++c) {
    problem.model.intercept[c] =
        problem.intercept
            ? (top(0, 1 + p + c) - dot(top.at(0, 1), problem.model.coef.at(c, 0), p)) / top(0, 0)
            : 0;
  }
}

// Each column's uncentred norm, which sets its rounding noise, or zero if it is nothing but noise.
Vector noise_norms(const Problem& problem, const ColumnSummary& summary) {
  Vector norms(problem.x.cols);
  for (Index j = 0; j < problem.x.cols; ++j) norms[j] = summary.root_mean_square(j);
  const double noise = problem.cutoff() * std::min(max_abs(norms.data(), problem.x.cols), 1.0);
  for (double& norm : norms) norm = norm > noise ? norm * std::sqrt(summary.weight) : 0;
  return norms;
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
  const Index rank =
      has_plainly_full_rank(condition, d, problem.cutoff())
          ? p
          : solve_minimum_norm(r.corner(first), c.rows_from(first), Values(norms).subspan(first),
                               problem.cutoff(), w.rows_from(first));
  if (rank == p) {
    copy<double>(c, w);
    solve(upper(r), w.view());
    refine_least_squares(a, b, r, condition, w);
    copy(w.rows_from(first).transposed(), problem.model.coef);
    for (Index j = 0; j < k; ++j) problem.model.intercept[j] = first ? w(0, j) : 0;
  } else {
    finish(problem, top, w.rows_from(first));
    subtract_product(c.rows_from(first), r.corner(first), w.rows_from(first));
    for (Index j = 0; j < k; ++j) {
      for (Index i = first; i < d; ++i) errors[j] += c(i, j) * c(i, j);
    }
  }
  if (!problem.diagnosis) return;
  *problem.diagnosis = {rank, singular_values_of(r.corner(first), p), Vector(d * d), errors};
  copy(r, as_rows(problem.diagnosis->triangle.data(), d, d));
}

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

// LSQR on the weighted, centred columns, with the penalty as more rows. Scaling the columns speeds
// it up, but without a penalty only the user's own units lead to the shortest solution; so those
// are tried first, and scaled ones finish what they leave.
void solve_by_lsqr(const Problem& problem, const Design& z, Progress& progress) {
  const Index n = z.rows, p = z.x.cols, extra = problem.alpha > 0 ? p : 0;
  const Vector levels = weighted_means(problem, z.summary.weight);
  Vector roots(n), means(z.cols), factors(p), u(z.cols), image(n);
  for (Index i = 0; i < n; ++i) roots[i] = std::sqrt(z.x.weight(i));
  for (Index j = 0; z.has_intercept && j < p; ++j)
    means[j] = (z.summary.mean[j] - z.shifts[j]) * z.scales[j];
  const double root_alpha = std::sqrt(problem.alpha);

  const auto expand = [&](const double* v) {
    for (Index j = 0; j < p; ++j) u[j] = v[j] * factors[j];
    if (z.has_intercept) u[p] = -dot(u.data(), means.data(), p);
  };
  const auto product = [&](const double* v, double* out) {
    expand(v);
    z.multiply(u.data(), 1, out);
    for (Index i = 0; i < n; ++i) out[i] *= roots[i];
    for (Index j = 0; j < extra; ++j) out[n + j] = root_alpha * z.scales[j] * u[j];
  };
  const auto transposed = [&](const double* r, double* out) {
    for (Index i = 0; i < n; ++i) image[i] = r[i] * roots[i];
    z.multiply_transposed(image.data(), 1, u.data());
    for (Index j = 0; j < p; ++j) {
      out[j] = factors[j] * (u[j] - (z.has_intercept ? means[j] * u[p] : 0) +
                             (extra ? root_alpha * z.scales[j] * r[n + j] : 0));
    }
  };

  const double tolerance = std::max(progress.tolerance / 100, 1e-14);
  for (Index c = 0; c < problem.y.cols; ++c) {
    Vector b(n + extra), total(z.cols), fitted(n + extra);
    for (Index i = 0; i < n; ++i) b[i] = roots[i] * (problem.y(i, c) - levels[c]);
    const double floor = tolerance * norm(b.data(), n);
    Index steps = 0;
    for (const bool scaled : {false, true}) {
      if (!scaled && extra) continue;
      for (Index j = 0; j < p; ++j) {
        const double s = z.scales[j];
        factors[j] = s == 0   ? 0
                     : scaled ? 1 / std::sqrt(z.summary.weight + 30 * problem.alpha * s * s)
                              : 1 / s;
      }
      Vector v(p);
      const Index budget = (progress.most_iterations - steps) / (scaled ? 1 : 2);
      const LsqrResult result = lsqr(
          product, transposed, b, scaled || extra ? tolerance : tolerance / 100, floor, budget, v);
      steps += result.steps;
      product(v.data(), fitted.data());
      add_scaled(b.data(), fitted.data(), n + extra, -1.0);
      add_scaled(total.data(), u.data(), z.cols, 1.0);
      if (scaled && !result.converged) progress.outcome = Outcome::out_of_iterations;
    }
    z.to_user(total, {problem.model.coef.row(c), problem.model.intercept + c});
    problem.model.intercept[c] += levels[c];
    progress.history.resize(std::max(progress.iterations(), steps), kNaN<double>);
  }
}

}  // namespace

void fit_ridge(const Samples& x, ConstMatrix<double> y, bool intercept, double alpha,
               Coefficients model, Progress& progress, Diagnosis* diagnosis) {
  const Problem problem{x, y, intercept, alpha, model, diagnosis};
  const Design z(x, intercept, 1);
  const bool is_tall = x.rows >= z.cols;
  // Without a penalty LSQR needs far more steps, so direct methods pay for longer.
  const double direct_time = is_tall ? z.gram_time() + std::pow(double(z.cols), 3) / 250
                                     : double(x.rows) * double(x.cols) * (1 + double(x.rows) / 100);
  if (x.is_sparse() &&
      direct_time > (alpha > 0 ? 100 : 2000) * z.pass_time(1) * double(y.cols) + 1e6) {
    progress.method = "lsqr";
    return solve_by_lsqr(problem, z, progress);
  }
  if (!is_tall) {
    progress.method = solve_wide(problem, z.summary);
  } else if ((alpha > 0 || x.rows * x.cols > kFewEntries) && try_cholesky(problem, z)) {
    progress.method = "cholesky";
  } else {
    progress.method = "qr";
    solve_by_qr(problem, z.summary);
  }
}

Vector weighted_triangle(const Samples& x, bool intercept) {
  const Index d = x.cols + intercept;
  Vector triangle(d * d);
  const auto load = [&](Index first, Matrix<double> block) {
    load_weighted(x, intercept, first, block);
  };
  reduce_rows<double>({x.rows, d, load}, AnyMatrix(Matrix<double>{nullptr, x.rows, 0}),
                      as_rows(triangle.data(), std::min(d, x.rows), d), nullptr);
  return triangle;
}

}  // namespace gramian
