#include "iterative/krylov.hpp"
#include "learn/ridge_problem.hpp"

namespace gramian::ridge {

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

}  // namespace gramian::ridge
