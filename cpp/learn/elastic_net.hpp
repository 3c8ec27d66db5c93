// Σ weight (y - score)² / 2 + penalty, along a path of penalties and across folds.
#pragma once

#include <memory>

#include "data/design.hpp"
#include "learn/loss_spec.hpp"
#include "optimize/progress.hpp"

namespace gramian {

class ElasticNet {
 public:
  // `folds` is empty, or gives each row's fold. `solves` says how many penalties are to come. Tall
  // data is read here, once: each fold becomes a Gram matrix, and those add up. X and y must
  // outlive this.
  ElasticNet(const Samples& x, const double* y, bool intercept, std::span<const Index> folds,
             Index solves);

  // Each column's weighted product with y. The largest is the L1 weight that zeroes all
  // coefficients.
  Vector correlations() const;

  struct Fit {
    double gap;  // the duality gap
    Index sweeps;
    Outcome outcome;
    double held_out_error;  // the weighted mean squared error on the fold left out
  };
  // Fits each penalty to the rows outside fold `held_out`, or to all if that is negative. Row 0 of
  // `models` holds the start, and each fit starts the next. Penalties are per unit of weight.
  std::vector<Fit> solve(std::span<const PenaltySpec> penalties, Index held_out,
                         Coefficients models, Progress& progress) const;

  Index fold_count() const { return fold_count_; }

 private:
  Vector fold_weights(Index fold, bool inside) const;
  // Whether a wild value outside the rows `train` has moved a centre so far that, measured from
  // there, those rows lose their digits. `gram` is theirs, or empty.
  bool is_drowned(Values train, Values gram) const;
  double mean_squared_error(Coefficients model, Values weights) const;

  const Design z_;
  const double* targets_;
  Vector y_;  // (y - level) factor, whose squares are safe
  double level_ = 0, factor_ = 1;
  std::span<const Index> folds_;
  Index fold_count_;
  std::vector<Vector> grams_;  // of [Z y], if the data is tall
};

}  // namespace gramian
