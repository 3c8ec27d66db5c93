#include "learn/glm.hpp"

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "factor/qr.hpp"
#include "learn/dual_descent.hpp"
#include "learn/newton.hpp"
#include "learn/ridge.hpp"
#include "optimize/lbfgs.hpp"

namespace gramian {
namespace {

// Many classes and many columns under L1: too large for a Hessian, and too coupled for a working
// set.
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
  Progress inner{0, std::min<Index>(progress.most_iterations, 1 << 24) * kStepsPerIteration};
  inner.on_iteration = [&](double value) {
    if (inner.iterations() % kStepsPerIteration == 0) progress.record(value);
  };
  minimize_lbfgs(objective, penalty.l1, curvatures, 10 * gain, u, inner);
  if (inner.iterations() % kStepsPerIteration) progress.record(inner.history.back());
  progress.outcome = inner.outcome;
  progress.method = "orthant-wise-lbfgs";
}

// Each round anchors a stiffer smoothing of the loss at the slopes that the last one found. Those
// slopes are feasible for the dual, so the gap that they leave bounds the error.
void minimize_by_multipliers(Newton& newton, Loss& loss, const Penalty& penalty, double unit,
                             Progress& progress) {
  const double goal = std::max(progress.tolerance / 100, 1e-13);
  Progress inner{0, 0};
  double stiffness = 1 / unit, gap = 1, floor = 0;
  for (progress.outcome = Outcome::out_of_iterations; !progress.exhausted();) {
    loss.stiffen(stiffness);
    inner.most_iterations = inner.iterations() + 50;
    const double promise =
        newton.minimize(std::max(gap * 1e-3, goal * 1e-2), floor, -INFINITY, inner);
    const auto [exact, slack] = loss.exact_value_and_gap(newton.scores.data());
    const double value = exact + penalty.value(newton.u);
    progress.record(value);
    if (inner.outcome == Outcome::diverged) return void(progress.outcome = inner.outcome);
    if (floor == 0) floor = 1e-18 * value;
    if (slack + promise <= goal * value + floor * 1e3)
      return void(progress.outcome = Outcome::converged);
    gap = std::min((slack + promise) / value, 1.0);
    if (inner.outcome != Outcome::out_of_iterations)
      stiffness = std::min(4 * stiffness, 1e7 / unit);
  }
}

double spread(const Samples& x, const double* y) {
  const ColumnSummary summary(
      {.rows = x.rows, .cols = 1, .dense = column_view(y, x.rows), .weights = x.weights});
  return summary.varies(0)      ? summary.deviation[0]
         : summary.mean[0] != 0 ? std::abs(summary.mean[0])
                                : 1;
}

double weighted_mean(const Samples& x, const double* y) {
  double sum = 0, weight = 0;
  for (Index i = 0; i < x.rows; ++i) sum += x.weight(i) * y[i], weight += x.weight(i);
  return sum / weight;
}

// Starting from the right level spares the first Newton steps, and for counts an overflow.
double first_intercept(double mean, LossKind kind) {
  if (kind == LossKind::poisson) return mean > 0 ? std::log(mean) : 0;
  return kind == LossKind::logistic ? 2 * std::atanh(std::clamp(mean, -1 + 1e-9, 1 - 1e-9)) : mean;
}

void fit_directly(const Samples& x, const double* y, bool intercept, LossSpec spec,
                  PenaltySpec penalty_spec, Coefficients model, Progress& progress) {
  const Index k = model.coef.rows;
  const Design z(x, intercept, 20);
  const double unit = is_regression(spec.kind) ? spread(x, y) : 1;
  const bool is_piecewise = spec.kind != LossKind::logistic && spec.kind != LossKind::poisson;
  if (x.is_sparse() && k == 1 && is_piecewise && penalty_spec.l1 == 0 && penalty_spec.l2 > 0 &&
      !Newton::affords_hessian(z, 1, false) &&
      try_dual_descent(x, y, intercept, spec, penalty_spec.l2, unit, model, progress)) {
    return;
  }

  const Penalty penalty(penalty_spec, z.scales, k, z.cols * k);
  Loss loss(spec, x, y, k);
  Vector u = z.from_user(model);
  // A start that was fitted to other data can overflow the exponential.
  if (spec.kind == LossKind::poisson && max_abs(u.data(), z.cols) > 20) u.assign(z.cols, 0);
  if (intercept && k == 1 && max_abs(u.data(), z.cols) == 0)
    u.back() = first_intercept(weighted_mean(x, y), spec.kind);
  // Newton's error shrinks as its square, and `tolerance` speaks of coefficients, not the
  // objective.
  const double gain = std::max(progress.tolerance * progress.tolerance, 1e-24);

  if (penalty.has_l1 && k > 1 && !Newton::affords_hessian(z, k, true)) {
    if (loss.is_kinked())
      throw std::invalid_argument("An L1 penalty on this many columns needs a smooth loss.");
    minimize_by_lbfgs(z, loss, penalty, gain, u, progress);
    return z.to_user(u, model);
  }
  const bool is_free = !penalty.has_l1 && penalty_spec.l2 == 0;
  Newton newton(z, loss, penalty, std::move(u));
  if (loss.is_kinked()) {
    minimize_by_multipliers(newton, loss, penalty, unit, progress);
    progress.method = "augmented-lagrangian";
  } else {
    const double typical = z.summary.weight * unit * unit;
    // The deviance is a difference of terms the size of y, and has their rounding.
    const double floor = spec.kind == LossKind::poisson
                             ? 1e-14 * z.summary.weight * weighted_mean(x, y)
                             : 1e-24 * typical;
    const bool bottomless = is_free && spec.kind == LossKind::logistic;
    newton.minimize(gain, floor, bottomless ? 1e-10 * typical : -INFINITY, progress);
    if (is_free && progress.outcome == Outcome::converged && newton.marches > 4)
      progress.outcome = Outcome::separable;
  }
  z.to_user(newton.u, model);

  // Of all the coefficients that give these scores, the shortest in the user's units.
  if (is_free && !newton.found_independent && progress.outcome != Outcome::diverged) {
    Progress unused{1e-10, 10 * x.cols + 100};
    fit_ridge(x, as_rows(newton.scores.data(), x.rows, k), intercept, 0, model, unused, nullptr);
  }
}

// Under L2 alone the coefficients lie in the span of the rows. With Xᵀ = QR, wide data becomes the
// square Rᵀ, and the penalty is unchanged.
void fit_in_row_space(const Samples& x, const double* y, bool intercept, LossSpec spec,
                      PenaltySpec penalty, Coefficients model, Progress& progress) {
  const Index n = x.rows, p = x.cols, k = model.coef.rows;
  const ColumnSummary summary(x);
  const ScratchMatrix<double> vectors(p, n), r(n, n), w(p, k);
  const Couplings<double> couplings(n);
  x.load(0, vectors.transposed());
  for (Index j = 0; intercept && j < p; ++j) {
    for (Index i = 0; i < n; ++i) vectors.at(j, 0)[i] -= summary.mean[j];
  }
  const Reflectors<double> q = factor_qr<double>(vectors, r, couplings);
  const auto shift_intercept = [&](double sign) {
    for (Index c = 0; intercept && c < k; ++c)
      model.intercept[c] += sign * dot(model.coef.at(c, 0), summary.mean.data(), p);
  };

  shift_intercept(1);
  copy<double>(model.coef.transposed(), w);
  if (max_abs(model.coef.data, model.coef.size()) > 0) q.apply(w, Transpose::yes);
  fit_directly({.rows = n, .cols = n, .dense = r.transposed(), .weights = x.weights}, y, intercept,
               spec, penalty, {w.top(n).transposed(), model.intercept}, progress);
  fill(w.rows_from(n), 0);
  q.apply(w);
  copy(w.transposed(), model.coef);
  shift_intercept(-1);
}

}  // namespace

void fit_glm(const Samples& x, const double* y, bool intercept, LossSpec loss, PenaltySpec penalty,
             Coefficients model, Progress& progress) {
  const bool is_wide = !x.is_sparse() && x.cols > 2 * x.rows && x.rows <= 600;
  if (is_wide && penalty.l1 == 0 && penalty.l2 > 0 && !penalty.positive) {
    fit_in_row_space(x, y, intercept, loss, penalty, model, progress);
  } else {
    fit_directly(x, y, intercept, loss, penalty, model, progress);
  }

  // Only differences between classes matter, so what the penalty leaves free sums to zero.
  const auto centre = [](Matrix<double> column) {
    double sum = 0;
    for (Index c = 0; c < column.rows; ++c) sum += column(c, 0);
    for (Index c = 0; c < column.rows; ++c) column(c, 0) -= sum / double(column.rows);
  };
  if (model.coef.rows == 1) return;
  centre(column_view(model.intercept, model.coef.rows));
  for (Index j = 0; penalty.l1 == 0 && j < x.cols; ++j) centre(model.coef.col(j));
}

}  // namespace gramian
