#include "learn/glm.hpp"

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "data/wild_rows.hpp"
#include "learn/dual_descent.hpp"
#include "learn/multipliers.hpp"
#include "learn/newton.hpp"
#include "learn/orthant_wise.hpp"
#include "learn/ridge.hpp"
#include "learn/row_space.hpp"

namespace gramian {
namespace {

constexpr Index kPasses = 20;  // over the data, in a typical fit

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

// Coefficients and their scores: the model's, or else the bare intercept `level`. A start that was
// fitted to other data can lie so far out on a loss's tail that it overflows or has no curvature.
std::pair<Vector, Vector> choose_start(const Design& z, Loss& loss, const Penalty& penalty,
                                       Coefficients model, double level) {
  Vector u = z.from_user(model), scores(loss.slopes.size(), level);
  if (max_abs(u.data(), std::ssize(u)) != 0) {
    const auto loss_now = [&] { return loss.evaluate(scores.data(), nullptr, 0).value; };
    const double cold = loss.has_tail() ? loss_now() : 0;
    z.multiply(u.data(), loss.outputs, scores.data());
    if (!loss.has_tail() || loss_now() + penalty.value(u) <= 2 * cold)
      return {std::move(u), std::move(scores)};
    std::fill(u.begin(), u.end(), 0.0);
    std::fill(scores.begin(), scores.end(), level);
  }
  u.back() = level;
  return {std::move(u), std::move(scores)};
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
  const double level = intercept && k == 1 ? first_intercept(weighted_mean(x, y), spec.kind) : 0;
  auto [u, scores] = choose_start(z, loss, penalty, model, level);
  // Newton's error shrinks as its square, and `tolerance` speaks of coefficients, not the
  // objective.
  const double gain = std::max(progress.tolerance * progress.tolerance, 1e-24);

  if (penalty.has_l1 && k > 1 && !Newton::affords_hessian(z, k, true)) {
    if (loss.is_kinked())
      throw std::invalid_argument("An L1 penalty on this many columns needs a smooth loss.");
    minimize_orthant_wise(z, loss, penalty, gain, u, progress);
    return z.to_user(u, model);
  }
  const bool is_free = !penalty.has_l1 && penalty_spec.l2 == 0;
  Newton newton(z, loss, penalty, std::move(u), std::move(scores));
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
  // A row without weight may be so large that it would swamp the others' coordinates.
  std::vector<Index> kept;
  Vector targets, weights;
  for (Index i = 0; i < x.rows; ++i) {
    if (x.weight(i) > 0) kept.push_back(i), targets.push_back(y[i]), weights.push_back(x.weight(i));
  }
  const Index n = std::ssize(kept), k = model.coef.rows;
  const RowSpace space(x, kept, intercept ? Values(summary.mean) : Values());
  const auto shift_intercept = [&](double sign) {
    for (Index c = 0; intercept && c < k; ++c)
      model.intercept[c] += sign * dot(model.coef.at(c, 0), summary.mean.data(), x.cols);
  };
  const ScratchMatrix<double> w(n, k, Order::column_major);
  shift_intercept(1);
  space.project(model.coef.transposed(), w);
  const Samples square{.rows = n,
                       .cols = n,
                       .dense = space.coordinates(),
                       .weights = x.weights ? weights.data() : nullptr};
  fit_directly(Design(square, intercept, kPasses), targets.data(), spec, penalty,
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
