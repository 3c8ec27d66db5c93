// How far a stochastic step goes.
//
// The automatic schedule gives column j the rate 1 / (variance[j] / eta + l2 t / 2), where eta
// falls as 1 / √t from a size that the residuals set. So nothing depends on the units of X or y.
#pragma once

#include "blas/vector.hpp"
#include "learn/pointwise.hpp"
#include "learn/sgd.hpp"

namespace gramian {

// Vectors over the columns are padded to whole vectors, and then hold the intercept's entry.
struct Layout {
  explicit Layout(Index columns) : cols(columns), last(round_up(columns, 8)), stride(last + 8) {}
  Index cols, last, stride;
};

// A padded copy of one of the state's matrices.
struct Block {
  Block(Index outputs, Index stride) : entries(outputs * stride), step(stride) {}
  double* operator[](Index output) { return &entries[output * step]; }
  Vector entries;
  Index step;
};

class Pace {
 public:
  Pace(const Samples& x, const ColumnSummary& columns, Values centres, const SgdOptions& options,
       SgdState::Clock& clock, Index outputs)
      : automatic(options.schedule == Schedule::automatic),
        eta0(options.eta0),
        variances(Layout(x.cols).stride),
        rates(variances.size()),
        options_(options),
        clock_(clock),
        loss_(options.loss),
        layout_(x.cols) {
    double largest = 0;
    for (Index j = 0; j < x.cols; ++j) {
      const double presence = columns.presence[j];
      const double size =
          centres[j] != 0 ? columns.varies(j) * columns.deviation[j] : columns.root_mean_square(j);
      largest = std::max(largest, size);
      // A rare column counts as if it were less rare, or each of its few entries would be a leap.
      variances[j] = size * size * (presence < 1 && presence > 0 ? 1 + 0.1 / presence : 1);
      mean_reach_ += variances[j] > 0 ? size * size / variances[j] : 0;
    }
    // Under a penalty, a tiny column rightly keeps a coefficient of zero.
    if (automatic) require_squarable(largest, options.penalty.l1 + options.penalty.l2 == 0);
    variances[layout_.last] = rates[layout_.last] = options.intercept;
    std::fill_n(rates.begin(), x.cols, 1.0);
    mean_reach_ = std::max(mean_reach_ + options.intercept, 1.0);
    clock.weight += x.weights ? sum_abs(x.weights, x.rows) : double(x.rows);
    clock.rows += double(x.rows);
    if (automatic) weight_scale = clock.rows / std::max(clock.weight, 1e-300);
    batch_ = double(std::min(options.batch_size, x.rows));

    // Bottou's choice: the first step suits a coefficient of the size that the penalty expects.
    const double alpha = options.penalty.l1 + options.penalty.l2;
    alpha_ = alpha > 0 ? alpha : options.eta0;
    const double first_slope = outputs > 1 ? 1 : loss_.slope(-std::pow(alpha_, -0.25), 1);
    optimal_start_ = std::pow(alpha_, -0.75) * std::max(1.0, first_slope);
  }

  // A first guess of the residuals' size, before any step depends on it.
  void begin(double residual_size) {
    clock_.residual_size = residual_size;
    const bool is_gauged = automatic && is_regression(loss_.kind);
    clock_.slope_size =
        is_gauged ? std::abs(loss_.slope(residual_size + loss_.piecewise.dead_zone, 0)) : 1;
    clock_.squared_slope = clock_.slope_size * clock_.slope_size;
  }

  // Sets the automatic rates for the next `count` samples, at the coefficients w.
  void renew(Index count, const double* w) {
    if (!automatic) return;
    using V = Vec<double>;
    // Coefficients that mostly cancel are far along a narrow valley, which the hinge's short steps
    // would take too long to follow.
    const double squares = fold_sum<double>(layout_.last, [&](V sum, Index j, auto) {
      return mul_add(load(w + j) * load(&variances[j]), load(w + j), sum);
    });
    const double stride =
        loss_.kind != LossKind::hinge
            ? 1
            : std::clamp(std::sqrt(squares / (clock_.squared_score + 0.1)), 1.0, 30.0);
    const double t = clock_.samples + double(count) / 2;
    const double eta = stride * leverage() * std::min(1.0, std::sqrt(mean_reach_ / batch_)) /
                       (mean_reach_ * std::sqrt(1 + t / (30 * mean_reach_)));
    const V inverse(1 / eta), decay(options_.penalty.l2 * (t + double(count)) / 2);
    for (Index j = 0; j < layout_.last; j += kLanes<double>) {
      const V variance = load(&variances[j]);
      store(&rates[j], select(variance > V(0), V(1) / mul_add(variance, inverse, decay), V(0)));
    }
    rates[layout_.last] = options_.intercept * eta;
  }

  // The factor that a named schedule puts on the rates, which it leaves at 1.
  GRAMIAN_INLINE double factor() const {
    const double t = clock_.steps + 1, power = options_.power_t;
    switch (options_.schedule) {
      case Schedule::automatic: return 1;
      case Schedule::optimal: return 1 / (alpha_ * (optimal_start_ + clock_.steps));
      case Schedule::invscaling:
        return eta0 / (power == 0.25  ? std::sqrt(std::sqrt(t))
                       : power == 0.5 ? std::sqrt(t)
                                      : std::pow(t, power));
      default: return eta0;
    }
  }

  // Notes a sample, and returns the share of its slope to take: no step may push a score much past
  // the point where its loss ends. `score` leaves the intercept out; `distance` is the residual, or
  // 1 less the margin; `reach` is the change in score that a slope of 1 would make.
  GRAMIAN_INLINE double temper(double score, double slope, double distance, double reach) {
    const bool regression = is_regression(loss_.kind);
    const double room = regression                       ? distance
                        : loss_.piecewise.stiffness == 2 ? distance
                                                         : 2 + std::max(distance, 1.0);
    const double share =
        automatic && slope > 0 && slope * reach > room ? room / (slope * reach) : 1;
    const double counts = slope > 0 || !regression;
    seen_.count += counts;
    seen_.squared_scores += score * score;
    seen_.slopes += slope;
    seen_.distances += counts * (regression ? distance : std::min(std::abs(distance), 1.0));
    seen_.squared_slopes += share * slope * share * slope;
    return share;
  }

  // Folds the last `count` samples into the running sizes.
  void absorb(Index count) {
    const double blend = std::min(seen_.count / 64, 1.0), seen = std::max(seen_.count, 1.0);
    clock_.slope_size += blend * (seen_.slopes / seen - clock_.slope_size);
    clock_.residual_size += blend * (seen_.distances / seen - clock_.residual_size);
    const double slow_blend = std::min(double(count) / std::min(clock_.samples + 16, 2048.0), 1.0);
    clock_.squared_slope +=
        slow_blend * (seen_.squared_slopes / double(count) - clock_.squared_slope);
    clock_.squared_score += blend * (seen_.squared_scores / seen - clock_.squared_score);
    seen_ = {};
  }

  const bool automatic;
  double eta0;              // the adaptive schedule lowers it
  double weight_scale = 1;  // the automatic schedule minimizes a weighted mean
  Vector variances, rates;

 private:
  // A slope times this is a fair distance in scores. A classifier that is rarely wrong has little
  // noise to fear, and one whose samples crowd on the hinge has much.
  double leverage() const {
    if (is_regression(loss_.kind)) return clock_.residual_size / clock_.slope_size / 2;
    const double size = loss_.kind == LossKind::logistic ? 2
                        : loss_.piecewise.stiffness == 2 ? 0.35
                                                         : (clock_.residual_size + 0.01) / 4;
    return size / std::sqrt(clock_.squared_slope + 1e-3);
  }

  const SgdOptions& options_;
  SgdState::Clock& clock_;
  const Pointwise loss_;
  const Layout layout_;
  double mean_reach_ = 0, batch_, alpha_, optimal_start_;
  struct {
    double count = 0, slopes = 0, distances = 0, squared_slopes = 0, squared_scores = 0;
  } seen_;
};

}  // namespace gramian
