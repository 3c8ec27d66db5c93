#include "learn/elastic_net.hpp"

#include <numeric>

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "learn/residual.hpp"

namespace gramian {
namespace {

// The smaller of two bounds: from the residual as it is, which needs an L2 term to be feasible for
// the dual, and from the residual shrunk until it is.
double duality_gap(const Residual& state, const Penalty& penalty, Index p) {
  double conjugate = 0, shrink = 1, l1_term = 0, l2_term = 0, overlap = 0;
  const Values slopes = state.slopes();
  for (Index j = 0; j < p; ++j) {
    const double u = state.u[j], excess = penalty.excess(j, -slopes[j]);
    const double over = penalty.excess(j, -slopes[j] - penalty.l2[j] * u);
    if (excess > 0) conjugate += excess * excess / (2 * penalty.l2[j]);
    if (over > 0) shrink = std::min(shrink, penalty.l1[j] / (penalty.l1[j] + over));
    l1_term += penalty.l1[j] * std::abs(u);
    l2_term += penalty.l2[j] * u * u;
    overlap -= slopes[j] * u;
  }
  const double shrunk = (1 - shrink) * (1 - shrink) * (state.squares + l2_term) / 2 + l1_term -
                        shrink * (overlap - l2_term);
  return std::max(std::min(l1_term + l2_term / 2 + conjugate - overlap, shrunk), 0.0);
}

ElasticNet::Fit minimize(Residual& state, const Penalty& penalty, Index p, double factor,
                         Progress& progress) {
  ElasticNet::Fit fit{duality_gap(state, penalty, p), 0, Outcome::out_of_iterations, 0};
  double value = state.squares / 2 + penalty.value(state.u), caution = 1;
  // `most_iterations` counts sweeps over all columns, and a working set is a small part of those.
  Index budget = std::min<Index>(progress.most_iterations, 1 << 24) * 10;
  for (Index round = 0; round < progress.most_iterations && budget > 0; ++round) {
    const double goal = progress.tolerance / 10 * value;
    const double rounding = 1e-27 * state.initial_squares +
                            1e-30 * state.weight * dot(state.u.data(), state.u.data(), p);
    const double gain = std::max(
        caution * std::pow(std::max(goal, fit.gap * 1e-2), 2) / (value + 1e-300), rounding);
    const Descent descent = state.improve(penalty, gain, budget);
    budget -= descent.cost;
    fit.sweeps += descent.sweeps;
    const double last_gap = std::exchange(fit.gap, duality_gap(state, penalty, p));
    progress.record((value = state.squares / 2 + penalty.value(state.u)) / state.weight / factor /
                    factor);
    // Where the penalty is lost in rounding, so is the gap; then nothing is left to gain.
    if (fit.gap <= progress.tolerance / 10 * value ||
        (descent.settled && gain <= rounding && descent.sweeps <= 6)) {
      fit.outcome = Outcome::converged;
      break;
    }
    if (descent.settled && fit.gap > last_gap / 4) caution *= 1e-3;
  }
  fit.gap = fit.gap / state.weight / factor / factor;
  return fit;
}

// From far away, a light penalty lets in more columns than the rows can tell apart, and they leave
// only one at a time. Easing the penalty down a decade at a time keeps them out.
void approach(Residual& state, PenaltySpec spec, Values scales, Index most_iterations) {
  const Index p = std::ssize(scales);
  double pull = 0;
  for (Index j = 0; j < p; ++j) {
    if (scales[j] > 0) pull = std::max(pull, std::abs(state.slopes()[j]) / scales[j]);
  }
  for (double l1 = std::min(pull / 10, 1e30 * spec.l1); l1 > 10 * spec.l1; l1 /= 10) {
    Progress rough{0.1, std::min<Index>(most_iterations, 30)};
    minimize(state, Penalty({l1, spec.l2, spec.positive}, scales, 1, std::ssize(state.u)), p, 1,
             rough);
  }
}

}  // namespace

ElasticNet::ElasticNet(const Samples& x, const double* y, bool intercept,
                       std::span<const Index> folds, Index solves)
    : z_(x, intercept, x.rows < x.cols ? 8 * solves : 1),
      targets_(y),
      y_(y, y + x.rows),
      folds_(folds),
      fold_count_(folds.empty() ? 0 : *std::max_element(folds.begin(), folds.end()) + 1) {
  for (Index i = 0; intercept && i < x.rows; ++i) level_ += x.weight(i) / z_.summary.weight * y[i];
  for (Index i = 0; i < x.rows; ++i) y_[i] = x.weight(i) > 0 ? y_[i] - level_ : 0;
  factor_ = unit_scale(max_abs(y_.data(), x.rows));
  scale(y_.data(), x.rows, factor_);

  const Index size = z_.cols + 1, count = std::max<Index>(fold_count_, 1);
  const bool fits =
      double(size) * double(size) * double(count) <= std::max(4e6, double(x.entries()) / 8);
  if (!fits || x.cols > 2 * x.rows + 64 ||
      z_.gram_time() > 20 * double(solves * count) * z_.pass_time(1))
    return;
  for (Index fold = 0; fold < count; ++fold) {
    const Matrix<double> gram = as_rows(grams_.emplace_back(size * size).data(), size, size);
    z_.gram(folds.empty() ? x.weights : fold_weights(fold, true).data(),
            column_view(y_.data(), x.rows), gram);
    mirror_lower(gram);
  }
}

Vector ElasticNet::fold_weights(Index fold, bool inside) const {
  Vector weights(z_.rows);
  for (Index i = 0; i < z_.rows; ++i)
    weights[i] = (fold >= 0 && folds_[i] == fold) == inside ? z_.x.weight(i) : 0;
  return weights;
}

Vector ElasticNet::correlations() const {
  Vector products(z_.cols);
  for (const Vector& gram : grams_)
    add_scaled(products.data(), &gram[z_.cols * (z_.cols + 1)], z_.cols, 1.0);
  if (grams_.empty()) {
    Vector weighted = fold_weights(-1, false);
    for (Index i = 0; i < z_.rows; ++i) weighted[i] *= y_[i];
    z_.multiply_transposed(weighted.data(), 1, products.data());
  }
  // Rounded up, so that the largest leaves no coefficient a hair from zero.
  products.resize(z_.x.cols);
  for (Index j = 0; j < z_.x.cols; ++j)
    products[j] = z_.scales[j] > 0
                      ? products[j] / z_.scales[j] / z_.summary.weight / factor_ * (1 + 1e-13)
                      : 0;
  return products;
}

bool ElasticNet::is_drowned(Values train, Values gram) const {
  constexpr double kShrinkage = 1e-3;
  const Index p = z_.x.cols, size = z_.cols + 1;
  const auto shrinks = [&](const Samples& x, const ColumnSummary& all) {
    const ColumnSummary part(x.with_weights(train.data()));
    for (Index j = 0; j < x.cols; ++j) {
      if (part.varies(j) && part.deviation[j] < kShrinkage * all.deviation[j]) return true;
    }
    return false;
  };
  if (!z_.has_intercept) return false;
  const Samples y{
      .rows = z_.rows, .cols = 1, .dense = column_view(targets_, z_.rows), .weights = z_.x.weights};
  if (shrinks(y, ColumnSummary(y))) return true;
  // A Gram matrix clears most columns without a pass over the data.
  bool is_suspect = gram.empty();
  for (Index j = 0; !is_suspect && j < p; ++j) {
    const double weight = gram[p * size + p], mean = gram[p * size + j] / weight;
    is_suspect = z_.scales[j] > 0 && mean != 0 &&
                 gram[j * size + j] / weight - mean * mean < kShrinkage * kShrinkage;
  }
  return is_suspect && shrinks(z_.x, z_.summary);
}

double ElasticNet::mean_squared_error(Coefficients model, Values weights) const {
  // Folds are mostly runs of rows.
  const auto counts = [](double weight) { return weight > 0; };
  const Index first = std::find_if(weights.begin(), weights.end(), counts) - weights.begin();
  const Index end = weights.rend() - std::find_if(weights.rbegin(), weights.rend(), counts);
  if (first >= end) return kNaN<double>;
  Vector scores(end - first);
  z_.x.row_range({first, end})
      .predict(model.coef, model.intercept, as_rows(scores.data(), end - first, 1));
  double sum = 0;
  for (Index i = first; i < end; ++i) {
    if (weights[i] > 0) sum += weights[i] * std::pow(scores[i - first] - targets_[i], 2);
  }
  return sum / sum_abs(weights.data(), z_.rows);
}

std::vector<ElasticNet::Fit> ElasticNet::solve(std::span<const PenaltySpec> penalties,
                                               Index held_out, Coefficients models,
                                               Progress& progress) const {
  const Index p = z_.x.cols, size = z_.cols + 1;
  const Vector test = held_out < 0 ? Vector{} : fold_weights(held_out, true);
  const double test_weight = sum_abs(test.data(), std::ssize(test));
  if (!(z_.summary.weight - test_weight > 1e-14 * z_.summary.weight))
    throw std::invalid_argument("A fold leaves no weight to train on.");

  Vector train = fold_weights(held_out, false), gram(grams_.empty() ? 0 : size * size);
  for (Index fold = 0; fold < std::ssize(grams_); ++fold) {
    if (fold != held_out) add_scaled(gram.data(), grams_[fold].data(), size * size, 1.0);
  }
  if (held_out >= 0 && is_drowned(train, gram)) {
    const ElasticNet apart(z_.x.with_weights(train.data()), targets_, z_.has_intercept, {},
                           std::ssize(penalties));
    std::vector<Fit> fits = apart.solve(penalties, -1, models, progress);
    for (Index k = 0; k < std::ssize(fits); ++k)
      fits[k].held_out_error = mean_squared_error({models.coef.row(k), models.intercept + k}, test);
    return fits;
  }

  const auto held_out_error = [&](Vector u, Coefficients model) {
    double sum = 0, terms = 0;
    u.push_back(-1);
    for (Index j = 0; !grams_.empty() && j < size; ++j) {
      if (u[j] == 0) continue;
      sum += u[j] * dot(&grams_[held_out][j * size], u.data(), size);
      terms += u[j] * u[j] * grams_[held_out][j * size + j];
    }
    return sum > 1e-9 * terms ? sum / test_weight / factor_ / factor_
                              : mean_squared_error(model, test);
  };
  const auto follow_path = [&](Residual&& state) {
    std::vector<Fit> fits;
    for (Index k = 0; k < std::ssize(penalties); ++k) {
      const PenaltySpec spec{penalties[k].l1 * factor_ * state.weight,
                             penalties[k].l2 * state.weight, penalties[k].positive};
      if (2 * p > z_.rows) approach(state, spec, z_.scales, progress.most_iterations);
      fits.push_back(minimize(state, Penalty(spec, z_.scales, 1, z_.cols), p, factor_, progress));
      Vector u = state.u;
      scale(u.data(), z_.cols, 1 / factor_);
      const Coefficients model{models.coef.row(k), models.intercept + k};
      z_.to_user(u, model);
      *model.intercept += level_;
      if (held_out >= 0) fits.back().held_out_error = held_out_error(state.u, model);
    }
    return fits;
  };

  Vector start = z_.from_user({models.coef.row(0), models.intercept});
  scale(start.data(), z_.cols, factor_);
  if (z_.has_intercept) start.back() = 0;
  if (!penalties.empty() && penalties[0].positive) {
    for (double& entry : start) entry = std::max(entry, 0.0);
  }
  progress.method = grams_.empty() ? "working-sets" : "gram";
  if (grams_.empty()) return follow_path(DataResidual(z_, y_, std::move(train), std::move(start)));
  return follow_path(GramResidual(z_, std::move(gram), std::move(train), std::move(start)));
}

}  // namespace gramian
