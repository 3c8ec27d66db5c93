#include "iterative/krylov.hpp"
#include "learn/heavy_block.hpp"
#include "learn/ridge_problem.hpp"

namespace gramian::ridge {

// LSQR on the weighted, centred columns, with the penalty as more rows. Scaling the columns speeds
// it up, but without a penalty only the user's own units lead to the shortest solution; so those
// are tried first, and scaled ones finish what they leave.
void solve_by_lsqr(const Problem& problem, const Design& z, Progress& progress) {
  const Index n = z.rows, p = z.x.cols, extra = problem.alpha > 0 ? p : 0;
  const Vector levels = weighted_means(problem, z.summary.weight);
  Vector roots(n), means(z.cols), factors(p), u(z.cols), image(z.cols);
  for (Index i = 0; i < n; ++i) roots[i] = std::sqrt(z.x.weight(i));
  for (Index j = 0; z.has_intercept && j < p; ++j)
    means[j] = (z.summary.mean[j] - z.shifts[j]) * z.scales[j];
  const double root_alpha = std::sqrt(problem.alpha);

  const auto ridge = [&](Index j) { return problem.alpha * z.scales[j] * z.scales[j]; };
  const HeavyBlock heavy(z, z.x.weights ? Vector(z.x.weights, z.x.weights + n) : Vector(n, 1),
                         ridge, false);
  bool untwins = false;

  const auto expand = [&](const double* v) {
    for (Index j = 0; j < p; ++j) u[j] = v[j] * factors[j];
    if (untwins) heavy.solve_half(v, Transpose::yes, u.data());
    if (z.has_intercept) u[p] = -dot(u.data(), means.data(), p);
  };
  const auto advance = [&](const double* v, double keep, double* r, double* out) {
    expand(v);
    const auto renew = [&](Range rows, double* block) {
      for (Index i = rows.begin; i < rows.end; ++i, ++block)
        *block = roots[i] * (r[i] = roots[i] * *block - keep * r[i]);
    };
    z.sweep(u.data(), 1, renew, image.data());
    const double level = z.has_intercept ? image[p] : 0;
    for_each_vector<double>(0, p, [&](Index j, auto lanes) {
      Vec<double> sum = lanes.load(&image[j]) - lanes.load(&means[j]) * level;
      if (extra) {
        const Vec<double> root = lanes.load(&z.scales[j]) * root_alpha;
        const Vec<double> below = root * lanes.load(&u[j]) - lanes.load(r + n + j) * keep;
        lanes.store(r + n + j, below);
        sum += root * below;
      }
      if (untwins) lanes.store(&image[j], sum);
      lanes.store(out + j, lanes.load(&factors[j]) * sum);
    });
    if (untwins) heavy.solve_half(image.data(), Transpose::no, out);
  };

  const double tolerance = std::max(progress.tolerance / (extra ? 10 : 100), 1e-14);
  for (Index c = 0; c < problem.y.cols; ++c) {
    Vector b(n + extra), total(z.cols), history;
    for (Index i = 0; i < n; ++i) b[i] = roots[i] * (problem.y(i, c) - levels[c]);
    const double floor = tolerance * norm(b.data(), n);
    for (const bool scaled : {false, true}) {
      if (!scaled && extra) continue;
      untwins = scaled && heavy.has_twins;
      for (Index j = 0; j < p; ++j) {
        const double s = z.scales[j];
        factors[j] = s == 0   ? 0
                     : scaled ? 1 / std::sqrt(z.summary.weight + 30 * problem.alpha * s * s)
                              : 1 / s;
      }
      const Index budget = (progress.most_iterations - std::ssize(history)) / (scaled ? 1 : 2);
      const double aim = scaled ? tolerance : tolerance / 100;
      const auto is_done = [&](const LsqrState& state) {
        if (state.steps > 0) history.push_back(state.residual * state.residual);
        if (state.residual <= floor || state.gradient <= aim * state.size) return true;
        if (scaled && state.steps >= budget) progress.outcome = Outcome::out_of_iterations;
        return state.steps >= budget;
      };
      Vector v(p), unused(p);
      lsqr(advance, b, is_done, v);
      if (scaled) {
        expand(v.data());
      } else {
        advance(v.data(), 1, b.data(), unused.data());
        scale(b.data(), n, -1.0);
      }
      add_scaled(total.data(), u.data(), z.cols, 1.0);
    }
    z.to_user(total, {problem.model.coef.row(c), problem.model.intercept + c});
    problem.model.intercept[c] += levels[c];
    // The targets' objectives add up, and one that has stopped keeps its last value.
    if (history.empty()) history.push_back(dot(b.data(), b.data(), n));
    const std::size_t steps = std::max(history.size(), progress.history.size());
    progress.history.resize(steps, c > 0 ? progress.history.back() : 0);
    history.resize(steps, history.back());
    add_scaled(progress.history.data(), history.data(), Index(steps), 1.0);
  }
}

}  // namespace gramian::ridge
