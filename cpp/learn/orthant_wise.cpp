#include "learn/orthant_wise.hpp"

#include "learn/heavy_block.hpp"
#include "learn/newton.hpp"
#include "optimize/lbfgs.hpp"

namespace gramian {
namespace {

void minimize_by_lbfgs(const Design& z, Loss& loss, const Penalty& penalty, double gain, Vector& u,
                       Progress& progress) {
  const Index size = std::ssize(u);
  Vector scores(loss.slopes.size()), curvatures(size);
  for (Index i = 0; i < size; ++i) curvatures[i] = z.summary.weight / 4 + penalty.l2[i];
  const auto objective = [&](const double* point, double* gradient) {
    z.multiply(point, loss.outputs, scores.data());
    double value = loss.evaluate(scores.data(), nullptr, 0).value;
    z.multiply_transposed(loss.slopes.data(), loss.outputs, gradient);
    for (Index i = 0; i < size; ++i) {
      gradient[i] += penalty.l2[i] * point[i];
      value += penalty.l2[i] * point[i] * point[i] / 2;
    }
    return value;
  };
  // An iteration here is worth a small fraction of one of Newton's.
  constexpr Index kStepsPerIteration = 50;
  const Index left = progress.most_iterations - progress.iterations();
  Progress inner{0, std::min<Index>(left, 1 << 24) * kStepsPerIteration};
  inner.on_iteration = [&](double value) {
    if (inner.iterations() % kStepsPerIteration == 0) progress.record(value);
  };
  minimize_lbfgs(objective, penalty.l1, curvatures, 10 * gain, u, inner);
  if (inner.iterations() % kStepsPerIteration) progress.record(inner.history.back());
  progress.outcome = inner.outcome;
  progress.method = "orthant-wise-lbfgs";
}

// L-BFGS cannot see between near twins. This runs Newton's method on the columns that may be such,
// and the intercept, with the rest held. Returns whether that gained anything worth going on for.
bool improve_heavy_columns(const Design& z, Loss& loss, const Penalty& penalty, double gain,
                           Vector& u, Progress& progress) {
  const Index k = loss.outputs;
  std::vector<Index> heavy =
      heavy_columns(z, [&](Index j) { return penalty.is_loose(j * k, z.summary.weight); });
  if (heavy.size() < 2) return false;
  const Index n = std::ssize(heavy) + z.has_intercept;
  Vector storage, entries(z.rows * n, 1);
  for (Index a = 0; const auto [values, rows, size] : z.columns(heavy, storage)) {
    for (Index i = 0; i < z.rows; ++i) entries[i * n + a] = 0;
    for (Index e = 0; e < size; ++e) entries[(rows ? rows[e] : e) * n + a] = values[e];
    ++a;
  }
  if (z.has_intercept) heavy.push_back(z.x.cols);
  std::vector<Index> chosen;
  Vector start;
  for (const Index j : heavy) {
    for (Index i = j * k; i < (j + 1) * k; ++i) chosen.push_back(i), start.push_back(u[i]);
  }
  // These columns are of unit size already, so their Design leaves them as they are.
  const Design part({.rows = z.rows,
                     .cols = n,
                     .dense = as_rows(entries.data(), z.rows, n),
                     .weights = z.x.weights},
                    false, /*passes=*/20);
  const Penalty own = penalty.subset(chosen);
  Vector scores(z.rows * k);
  z.multiply(u.data(), k, scores.data());
  Newton newton(part, loss, own, std::move(start), std::move(scores), /*must_factor=*/true);
  const double before = loss.evaluate(newton.scores.data(), nullptr, 0).value + own.value(newton.u);
  Progress inner{0, 50};
  newton.minimize(gain, 0, -INFINITY, inner);
  for (std::size_t i = 0; i < chosen.size(); ++i) u[chosen[i]] = newton.u[i];
  const double after = inner.history.back();
  if (!(before - after > 1e3 * gain * before)) return false;
  if (!progress.exhausted()) progress.record(after - own.value(newton.u) + penalty.value(u));
  return true;
}

}  // namespace

void minimize_orthant_wise(const Design& z, Loss& loss, const Penalty& penalty, double gain,
                           Vector& u, Progress& progress) {
  do {
    minimize_by_lbfgs(z, loss, penalty, gain, u, progress);
  } while (progress.outcome == Outcome::converged &&
           improve_heavy_columns(z, loss, penalty, gain, u, progress));
}

}  // namespace gramian
