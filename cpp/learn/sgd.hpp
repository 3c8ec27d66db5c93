// Stochastic gradient descent on mean weighted loss + penalty.
#pragma once

#include <optional>

#include "data/design.hpp"
#include "learn/loss_spec.hpp"
#include "optimize/progress.hpp"

namespace gramian {

// `automatic` centres and scales the columns, sets its own rates and averages its iterates. The
// others are scikit-learn's, in the user's units.
enum class Schedule { automatic, constant, optimal, invscaling, adaptive };
enum class StepRule { plain, momentum, adagrad, rmsprop, adam };

struct SgdOptions {
  LossSpec loss;
  PenaltySpec penalty;
  bool intercept, shuffle;
  Schedule schedule;
  double eta0, power_t;
  StepRule rule;
  double momentum;
  Index batch_size;
  Index average_from;  // samples to see before a named schedule averages; 0 for never
  Index patience;      // epochs without a gain of `tolerance`, if that is not negative
  std::uint64_t seed;
};

// All that a run must keep to go on later. Zeros start one, and `iterate` may hold a first guess.
// Each matrix has a row per output, and the intercept in its last column.
struct SgdState {
  static constexpr Index kMatrices = 6;
  Matrix<double> iterate, average, l1_due, l1_paid, first_moment, second_moment;

  struct Clock {
    double samples, steps, averaged, slope_size, residual_size, squared_slope, squared_score,
        weight, rows;
  };
  Clock& clock;
};

// Runs epochs over the rows `train`. If `validation` is not empty, its loss decides when to stop.
// Dense samples must have contiguous rows of floats. `columns` may describe more rows than these.
void run_sgd(const Samples& x, const double* y, const ColumnSummary& columns,
             std::span<const Index> train, std::span<const Index> validation,
             const SgdOptions& options, SgdState state, Coefficients model, Progress& progress);

}  // namespace gramian
