// Variational Bayes for a factorization machine. It lowers the free energy
//
//   Σᵢ weightᵢ E[-log p(yᵢ | scoreᵢ)] + KL(posterior ‖ prior)
//
// over the posterior, the noise, and a prior variance for the coefficients and for each factor. So
// no penalty has to be tuned, and factors that the data does not support shrink to zero.
#include <numbers>
#include <numeric>

#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "learn/pointwise.hpp"
#include "lowrank/machine_posterior.hpp"

namespace gramian {
namespace {

// Zero factors are always a local minimum, and much noise or a narrow prior leads there. So for
// the first sweeps the noise is capped and the factors' priors are held.
constexpr Index kWarmUp = 10;
// Noise variances, as shares of the target's.
constexpr double kFirstNoise = 0.3, kQuietNoise = 1e-3, kLeastNoise = 1e-8;
constexpr double kLeastPrior = 1e-14;
// Overshooting each update saves about a third of the sweeps.
constexpr double kFirstStride = 1.4, kLeastStride = 0.1;
constexpr Index kPatience = 3;  // sweeps over which the gain is judged

class Training {
 public:
  Training(const MachineColumns& x, const double* y, LossKind loss, Index factors)
      : x_(x), loss_({loss}), posterior_(x, factors), y_(x.rows()) {
    for (Index i = 0; i < x.rows(); ++i) y_[i] = y[x.sources[i]];
    if (loss == LossKind::squared) standardize_targets();
  }

  // The first priors let the linear terms, and the pairs, each explain half of the target.
  void start(std::uint64_t seed) {
    Vector squares(x_.rows());
    double linear = 0, pairs = 0;
    for (Index e = 0; e < std::ssize(x_.values); ++e) {
      const double square = x_.values[e] * x_.values[e], weight = x_.weights[x_.row_of[e]];
      linear += weight * square;
      pairs += weight * square * squares[x_.row_of[e]];
      squares[x_.row_of[e]] += square;
    }
    const double size = x_.total_weight / 2;
    const double prior = std::sqrt(size / std::max(pairs * double(posterior_.factors), size));
    std::fill_n(posterior_.priors.begin(), posterior_.factors, prior);
    posterior_.priors[posterior_.linear] = size / std::max(linear, size);
    posterior_.scatter(std::sqrt(prior) / 2, seed);
    expand_loss();
    noise_ = is_squared() ? kFirstNoise : 1;
  }

  // Returns the free energy per unit of weight.
  double iterate(Index iteration) {
    centre_scores();
    posterior_.sweep(noise_, iteration == 0 ? 1 : stride_, iteration);
    double misfit = expand_loss();
    if (is_squared()) {
      noise_ = std::clamp(2 * misfit, kLeastNoise, iteration < kWarmUp ? kFirstNoise : 1.0);
      misfit = misfit / noise_ + 0.5 * std::log(noise_);
    }
    const double energy = misfit + adapt_priors(iteration >= kWarmUp) / x_.total_weight;
    // A parabola can mislead where the classes are nearly separable.
    if (energy > std::exchange(energy_, energy)) stride_ = std::max(0.8 * stride_, kLeastStride);
    return energy;
  }

  // Once the noise is tiny, large gains in its logarithm no longer change a prediction.
  double slack() const { return 1 + kQuietNoise / noise_; }

  void write(Machine<double> machine) {
    centre_scores();
    *machine.intercept = level_ + spread_ * intercept_;
    for (Index j = 0; j < x_.cols(); ++j) {
      const double* const means = posterior_.means(j);
      machine.coef[j] = means[posterior_.linear] * spread_ * x_.scales[j];
      for (Index s = 0; s < posterior_.factors; ++s)
        machine.factors(j, s) = means[s] * std::sqrt(spread_) * x_.scales[j];
    }
  }

 private:
  bool is_squared() const { return loss_.kind == LossKind::squared; }

  void standardize_targets() {
    const ColumnSummary summary(Samples{.rows = x_.rows(),
                                        .cols = 1,
                                        .dense = column_view(y_.data(), x_.rows()),
                                        .weights = x_.weights.data()});
    level_ = summary.mean[0], spread_ = summary.varies(0) ? summary.deviation[0] : 0;
    for (double& target : y_) target = spread_ > 0 ? (target - level_) / spread_ : 0;
  }

  void centre_scores() {
    double slope = 0, curvature = 0;
    for (const auto& row : posterior_.rows)
      slope += row.curvature * (row.score - row.target), curvature += row.curvature;
    const double step = curvature > 0 ? -slope / curvature : 0;
    for (auto& row : posterior_.rows) row.score += step;
    intercept_ += step;
  }

  // The loss of a score with this mean and variance, on average.
  LossPoint<double> expected_loss(double score, double variance, double y) const {
    if (is_squared()) return {0.5 * ((score - y) * (score - y) + variance), score - y, 1};
    // A logistic curve blurred by a Gaussian is nearly a flatter logistic curve.
    const double flatness = std::sqrt(1 + std::numbers::pi / 8 * variance);
    const auto point = loss_.at(score / flatness, y);
    // Twice the value's derivative by the variance, so that the variances lower this same value.
    const double curvature = std::numbers::pi / 8 * (point.value - point.slope * score / flatness);
    // The floor keeps a Newton step short where a row is far on the wrong side.
    return {point.value * flatness, point.slope,
            std::max(curvature, std::abs(point.slope) / 4) / flatness};
  }

  // Replaces each row's expected loss by a parabola, and returns their mean.
  double expand_loss() {
    constexpr Index kRows = 1024;
    Vector sums(ceil_div(x_.rows(), kRows));
    const double work = kWorkPerEntry * double(x_.rows() * 4 * posterior_.width);
    parallel_ranges(x_.rows(), kRows, work, [&](Index begin, Index end) {
      double sum = 0;
      for (Index i = begin; i < end; ++i) {
        auto& row = posterior_.rows[i];
        const auto point = expected_loss(row.score, posterior_.score_variance(i), y_[i]);
        // Curvatures that vanished at once would let the variances leap, and then swing back.
        row.curvature =
            std::max(x_.weights[i] * point.curvature, row.curvature * (1 - stride_ / 2));
        row.target =
            row.score - (row.curvature > 0 ? x_.weights[i] * point.slope / row.curvature : 0);
        sum += x_.weights[i] * point.value;
      }
      sums[begin / kRows] = sum;
      checkpoint();
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0) / x_.total_weight;
  }

  // Returns the divergence from the present priors, and then moves them toward MacKay's estimate:
  // the sum of squared means, over the number of parameters that the data determines.
  double adapt_priors(bool with_factors) {
    Vector divergences(posterior_.factors + 1);
    const double work = 20 * kWorkPerEntry * double(x_.cols() * posterior_.width);
    parallel_for(std::ssize(divergences), work, [&](Index which) {
      const Index s = which < posterior_.factors ? which : posterior_.linear;
      double& prior = posterior_.priors[s];
      double squares = 0, determined = 0, logs = 0, product = 1;
      for (Index j = 0; j < x_.cols(); ++j) {
        if (x_.entries(j).size() == 0) continue;
        const double mean = posterior_.means(j)[s], left = posterior_.variances(j)[s] / prior;
        squares += mean * mean, determined += 1 - left;
        if ((product *= left) < 1e-100) logs += std::log(std::exchange(product, 1));
      }
      divergences[which] = 0.5 * (squares / prior - determined - logs - std::log(product));
      if (determined > 1e-6 && (with_factors || s == posterior_.linear))
        prior = std::max(std::clamp(squares / determined, prior / 2, prior * 2), kLeastPrior);
    });
    return std::accumulate(divergences.begin(), divergences.end(), 0.0);
  }

  const MachineColumns& x_;
  Pointwise loss_;
  MachinePosterior posterior_;
  Vector y_;
  double level_ = 0, spread_ = 1;  // of the targets
  double stride_ = kFirstStride, energy_ = kLargest<double>;
  double intercept_ = 0, noise_ = 1;
};

bool has_settled(const Progress& progress, double slack) {
  if (progress.iterations() <= kWarmUp + kPatience) return false;
  const auto [low, high] = std::ranges::minmax(Values(progress.history).last(kPatience + 1));
  return high - low <= kPatience * progress.tolerance * slack;
}

}  // namespace

void fit_machine(const MachineColumns& x, const double* y, LossKind loss, std::uint64_t seed,
                 Machine<double> machine, Progress& progress) {
  Training training(x, y, loss, machine.factors.cols);
  training.start(seed);
  while (!has_settled(progress, training.slack()) && !progress.exhausted()) {
    progress.record(training.iterate(progress.iterations()));
    if (std::isfinite(progress.history.back())) continue;
    progress.outcome = Outcome::diverged;
    return;
  }
  progress.outcome =
      has_settled(progress, training.slack()) ? Outcome::converged : Outcome::out_of_iterations;
  training.write(machine);
}

}  // namespace gramian
