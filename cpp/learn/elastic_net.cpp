#include "learn/elastic_net.hpp"

#include <numeric>

#include "blas/copy.hpp"
#include "blas/vector.hpp"
#include "learn/coordinate_descent.hpp"

namespace gramian {
namespace {

// The squared loss at the present coefficients.
class Residual {
 public:
  // Lowers the objective until a sweep gains less than `gain`, and measures the result.
  virtual Descent improve(const Penalty& penalty, double gain, Index most_sweeps) = 0;
  virtual Values slopes() const = 0;

  Vector u;
  double squares = 0, initial_squares = 0, weight = 0;

 protected:
  ~Residual() = default;
};

// From the Gram matrix of [Z y], with the intercept eliminated.
class GramResidual final : public Residual {
 public:
  GramResidual(Vector gram, Index p, bool intercept, double total_weight, Vector start)
      : p_(p),
        size_(p + intercept + 1),
        gram_(centred(std::move(gram), intercept)),
        quadratic_(as_rows(gram_.data(), size_, size_).block(0, 0, p, p), Vector(p)) {
    u = std::move(start);
    weight = total_weight;
    initial_squares = gram_.back();
    add_scaled(quadratic_.slopes.data(), products(), p, -1.0);
    for (Index j = 0; j < p; ++j) {
      if (u[j] != 0) quadratic_.move(j, u[j]);
    }
    measure();
  }

  Descent improve(const Penalty& penalty, double gain, Index most_sweeps) override {
    const Descent descent = descend(quadratic_, penalty, gain, most_sweeps, std::span(u).first(p_));
    measure();
    return descent;
  }
  Values slopes() const override { return quadratic_.slopes; }

 private:
  const double* products() const { return &gram_[(size_ - 1) * size_]; }

  Vector centred(Vector gram, bool intercept) {
    if (!intercept) return gram;
    const Vector sums(&gram[p_ * size_], &gram[(p_ + 1) * size_]);
    for (Index i = 0; i < size_; ++i) {
      means_.push_back(sums[i] / sums[p_]);
      const double before = gram[i * size_ + i];
      add_scaled(&gram[i * size_], sums.data(), size_, -means_[i]);
      // A column that is constant on these rows leaves only rounding noise.
      if (gram[i * size_ + i] <= 1e-14 * before) constant_.push_back(i);
    }
    for (const Index i : constant_) {
      fill(as_rows(gram.data(), size_, size_).row(i), 0);
      fill(as_rows(gram.data(), size_, size_).col(i), 0);
    }
    return gram;
  }
  void measure() {
    squares = std::max(
        initial_squares - dot(u.data(), products(), p_) + dot(u.data(), slopes().data(), p_), 0.0);
    if (!means_.empty()) u[p_] = means_.back() - dot(u.data(), means_.data(), p_);
  }

  Index p_, size_;
  Vector means_;
  std::vector<Index> constant_;
  Vector gram_;
  GramQuadratic quadratic_;
};

// From the data itself, which is read once for each working set.
class DataResidual final : public Residual {
 public:
  DataResidual(const Design& z, Values y, Vector weights, Vector start)
      : z_(z), y_(y), weights_(std::move(weights)), slopes_(z.cols), residuals_(z.rows) {
    u = std::move(start);
    weight = sum_abs(weights_.data(), z.rows);
    for (Index i = 0; i < z.rows; ++i) initial_squares += weights_[i] * y[i] * y[i];
    measure();
  }

  Descent improve(const Penalty& penalty, double gain, Index most_sweeps) override {
    const Descent descent =
        descend_on_working_set(z_, weights_, slopes_, penalty, gain, most_sweeps, u);
    measure();
    return descent;
  }
  Values slopes() const override { return slopes_; }

 private:
  void measure() {
    const auto change = [&](Range rows, double* block) {
      for (Index i = rows.begin; i < rows.end; ++i, ++block)
        *block = weights_[i] * (residuals_[i] = *block - y_[i]);
    };
    z_.sweep(u.data(), 1, change, slopes_.data());
    squares = 0;
    for (Index i = 0; i < z_.rows; ++i) squares += weights_[i] * residuals_[i] * residuals_[i];
  }

  const Design& z_;
  Values y_;
  Vector weights_, slopes_, residuals_;
};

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
  const double rounding = 1e-27 * state.initial_squares;
  ElasticNet::Fit fit{duality_gap(state, penalty, p), 0, Outcome::out_of_iterations, 0};
  double value = state.squares / 2 + penalty.value(state.u), caution = 1;
  // `most_iterations` counts sweeps over all columns, and a working set is a small part of those.
  const Index most_sweeps = std::min<Index>(progress.most_iterations, 1 << 24) * 10;
  for (Index round = 0; round < progress.most_iterations && fit.sweeps < most_sweeps; ++round) {
    const double goal = progress.tolerance / 10 * value;
    const double gain = std::max(
        caution * std::pow(std::max(goal, fit.gap * 1e-2), 2) / (value + 1e-300), rounding);
    const Descent descent = state.improve(penalty, gain, most_sweeps - fit.sweeps);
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

}  // namespace

ElasticNet::ElasticNet(const Samples& x, const double* y, bool intercept,
                       std::span<const Index> folds, Index solves)
    : z_(x, intercept, x.rows < x.cols ? 8 * solves : 1),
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
      z_.gram_time() > 12 * double(solves * count) * z_.pass_time(1))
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

std::vector<ElasticNet::Fit> ElasticNet::solve(std::span<const PenaltySpec> penalties,
                                               Index held_out, Coefficients models,
                                               Progress& progress) const {
  const Index p = z_.x.cols, size = z_.cols + 1;
  const Vector test = held_out < 0 ? Vector{} : fold_weights(held_out, true);
  const double test_weight = sum_abs(test.data(), std::ssize(test));
  if (!(z_.summary.weight - test_weight > 1e-14 * z_.summary.weight))
    throw std::invalid_argument("A fold leaves no weight to train on.");

  const auto held_out_error = [&](Vector u) {
    double sum = 0;
    if (grams_.empty()) {
      Vector scores(z_.rows);
      z_.multiply(u.data(), 1, scores.data());
      for (Index i = 0; i < z_.rows; ++i)
        sum += test[i] * (scores[i] - y_[i]) * (scores[i] - y_[i]);
    }
    u.push_back(-1);
    for (Index j = 0; !grams_.empty() && j < size; ++j)
      sum += u[j] != 0 ? u[j] * dot(&grams_[held_out][j * size], u.data(), size) : 0;
    return std::max(sum, 0.0) / test_weight / factor_ / factor_;
  };
  const auto follow_path = [&](Residual&& state) {
    std::vector<Fit> fits;
    for (Index k = 0; k < std::ssize(penalties); ++k) {
      const PenaltySpec spec{penalties[k].l1 * factor_ * state.weight,
                             penalties[k].l2 * state.weight, penalties[k].positive};
      fits.push_back(minimize(state, Penalty(spec, z_.scales, 1, z_.cols), p, factor_, progress));
      if (held_out >= 0) fits.back().held_out_error = held_out_error(state.u);
      Vector u = state.u;
      scale(u.data(), z_.cols, 1 / factor_);
      z_.to_user(u, {models.coef.row(k), models.intercept + k});
      models.intercept[k] += level_;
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
  if (grams_.empty())
    return follow_path(DataResidual(z_, y_, fold_weights(held_out, false), std::move(start)));
  Vector gram(size * size);
  for (Index fold = 0; fold < std::ssize(grams_); ++fold) {
    if (fold != held_out) add_scaled(gram.data(), grams_[fold].data(), size * size, 1.0);
  }
  return follow_path(GramResidual(std::move(gram), p, z_.has_intercept,
                                  z_.summary.weight - test_weight, std::move(start)));
}

}  // namespace gramian
