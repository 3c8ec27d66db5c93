#include "learn/glm.hpp"

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "data/wild_rows.hpp"
#include "learn/dual_descent.hpp"
#include "learn/heavy_block.hpp"
#include "learn/newton.hpp"
#include "learn/ridge.hpp"
#include "learn/row_space.hpp"
#include "optimize/lbfgs.hpp"

namespace gramian {
namespace {

constexpr Index kPasses = 20;  // over the data, in a typical fit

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
                           Vector& u) {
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
                    false, kPasses);
  const Penalty own = penalty.subset(chosen);
  Newton newton(part, loss, own, std::move(start), /*must_factor=*/true);
  z.multiply(u.data(), k, newton.scores.data());
  const double before = loss.evaluate(newton.scores.data(), nullptr, 0).value + own.value(newton.u);
  Progress inner{0, 50};
  newton.minimize(gain, 0, -INFINITY, inner);
  for (std::size_t i = 0; i < chosen.size(); ++i) u[chosen[i]] = newton.u[i];
  return before - inner.history.back() > 1e3 * gain * before;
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

void fit_directly(const Design& z, const double* y, LossSpec spec, PenaltySpec penalty_spec,
                  Coefficients model, Progress& progress) {
  const Samples& x = z.x;
  const bool intercept = z.has_intercept;
  const Index k = model.coef.rows;
  const double unit = is_regression(spec.kind) ? spread(x, y) : 1;
  const bool is_piecewise = spec.kind != LossKind::logistic && spec.kind != LossKind::poisson;
  const bool suits_dual = x.is_sparse() ? !Newton::affords_hessian(z, 1, false)
                                        : x.cols >= x.rows && x.rows > 50 &&
                                              x.dense.holds<double>() && x.dense.col_stride == 1;
  if (suits_dual && k == 1 && is_piecewise && penalty_spec.l1 == 0 && penalty_spec.l2 > 0 &&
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
    do {
      minimize_by_lbfgs(z, loss, penalty, gain, u, progress);
    } while (!progress.exhausted() && improve_heavy_columns(z, loss, penalty, gain, u));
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

// Under L2 alone the coefficients lie in the span of the rows, so wide data becomes square.
void fit_in_row_space(const Samples& x, const ColumnSummary& summary, const double* y,
                      bool intercept, LossSpec spec, PenaltySpec penalty, Coefficients model,
                      Progress& progress) {
  const Index n = x.rows, k = model.coef.rows;
  const RowSpace space(x, intercept ? Values(summary.mean) : Values());
  const auto shift_intercept = [&](double sign) {
    for (Index c = 0; intercept && c < k; ++c)
      model.intercept[c] += sign * dot(model.coef.at(c, 0), summary.mean.data(), x.cols);
  };
  const ScratchMatrix<double> w(n, k, Order::column_major);
  shift_intercept(1);
  space.project(model.coef.transposed(), w);
  const Samples square{.rows = n, .cols = n, .dense = space.coordinates(), .weights = x.weights};
  fit_directly(Design(square, intercept, kPasses), y, spec, penalty,
               {w.transposed(), model.intercept}, progress);
  space.expand(w, model.coef.transposed());
  shift_intercept(-1);
}

void fit_by_shape(const Samples& x, ColumnSummary summary, const double* y, bool intercept,
                  LossSpec loss, PenaltySpec penalty, Coefficients model, Progress& progress) {
  const bool is_wide = !x.is_sparse() && x.cols > 2 * x.rows && x.rows <= 600;
  if (is_wide && penalty.l1 == 0 && penalty.l2 > 0 && !penalty.positive)
    return fit_in_row_space(x, summary, y, intercept, loss, penalty, model, progress);
  fit_directly(Design(x, std::move(summary), intercept, kPasses), y, loss, penalty, model,
               progress);
}

// Whether the row lies so far on its own side that the loss is flat there.
bool is_idle(const Samples& x, Index row, const double* y, LossSpec spec, Coefficients model) {
  const Index k = model.coef.rows;
  const Samples one = x.row_range({row, row + 1});
  Vector scores(k);
  one.predict(model.coef, model.intercept, as_rows(scores.data(), 1, k));
  Loss loss(spec, one, y + row, k);
  return loss.evaluate(scores.data(), nullptr, 0).value < 1e-100;
}

// A wild value swamps its column's scale and curvature, and Newton's method then takes the column
// for settled. But if the fit without that row leaves it idle, that is the optimum with it too.
// Rows that are not idle return, until the rest are. False if all do.
bool try_without(std::vector<Index> wild, const Samples& x, const double* y, bool intercept,
                 LossSpec loss, PenaltySpec penalty, Coefficients model, Progress& progress) {
  constexpr int kRounds = 8;
  for (int round = 0; round < kRounds && !wild.empty(); ++round) {
    Vector weights(x.rows);
    for (Index i = 0; i < x.rows; ++i) weights[i] = x.weight(i);
    for (const Index i : wild) weights[i] = 0;
    if (max_abs(weights.data(), x.rows) == 0) break;
    const Samples tame = x.with_weights(weights.data());
    fit_by_shape(tame, ColumnSummary(tame), y, intercept, loss, penalty, model, progress);
    if (std::erase_if(wild, [&](Index i) { return !is_idle(x, i, y, loss, model); }) == 0)
      return true;
    fill(model.coef, 0);
    std::fill_n(model.intercept, model.coef.rows, 0.0);
    progress.history.clear();
  }
  return false;
}

}  // namespace

void fit_glm(const Samples& x, const double* y, bool intercept, LossSpec loss, PenaltySpec penalty,
             Coefficients model, Progress& progress) {
  ColumnSummary summary(x);
  const bool has_flat_side = !is_regression(loss.kind) || loss.kind == LossKind::poisson;
  if (!has_flat_side ||
      !try_without(find_wild_rows(x, summary), x, y, intercept, loss, penalty, model, progress))
    fit_by_shape(x, std::move(summary), y, intercept, loss, penalty, model, progress);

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
