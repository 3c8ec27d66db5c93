// Newton's method for loss(ZU) + penalty(U). The scores ZU are kept, so a line search reads no
// data.
#pragma once

#include "learn/heavy_block.hpp"
#include "learn/loss.hpp"
#include "learn/penalty.hpp"
#include "optimize/progress.hpp"

namespace gramian {

class Newton {
 public:
  // `start_scores` are those of `start`, plus whatever is held.
  Newton(const Design& z, Loss& loss, const Penalty& penalty, Vector start, Vector start_scores,
         bool must_factor = false);

  // Iterates until a step promises less than `gain`, as a share of the objective, plus `floor`.
  // Returns what the last one promised. `stop_at` ends a descent that has no bottom.
  double minimize(double gain, double floor, double stop_at, Progress& progress);

  // Whether all the Hessian can be formed and factored at each step for about the price of
  // approximating it.
  static bool affords_hessian(const Design& z, Index outputs, bool has_l1, bool is_kinked = false);

  Vector u, scores;
  // The last steps that gained next to nothing and yet moved some score far: a sample is sliding
  // down the loss's tail. Either it is an outlier that hides its column, or the data is separable.
  int marches = 0;
  bool found_independent = false;  // the last Hessian was far from singular

 private:
  double last_move() const;
  double least_curvature() const;
  double column_noise() const;
  void form_hessian(Index stride = 1);
  // out = H v from the data, without the penalty.
  void curve(const double* v, double* out) const;
  // Each writes `step_`, and returns whether that is the model's true minimizer.
  bool solve_exactly(double nearness);
  bool solve_by_cg(double tolerance);
  bool solve_with_l1(double gain);
  Index sampling_stride(double nearness) const;
  void factor_hessian(Index stride);
  void renew_preconditioner();

  const Design& z_;
  Loss& loss_;
  const Penalty& penalty_;
  const Index size_;
  const bool exact_;
  Vector gradient_, step_, step_scores_;  // the gradient leaves the penalty out
  Vector hessian_, diagonal_;  // for CG, the factor that all outputs share, or a diagonal
  HeavyBlock heavy_;
  bool may_have_twins_ = true;
  double time_since_renewal_ = 0;
  bool may_sample_ = true;
  double drift_ = INFINITY;  // a bound of any score's move since the Hessian was factored
};

}  // namespace gramian
