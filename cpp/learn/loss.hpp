// A weighted sum of losses over all the samples, as a function of their scores.
#pragma once

#include "data/samples.hpp"
#include "learn/pointwise.hpp"
#include "optimize/line_search.hpp"

namespace gramian {

class Loss {
 public:
  // With several outputs, `y` holds the number of each sample's class.
  Loss(LossSpec spec, const Samples& x, const double* y, Index outputs);

  // The loss at scores + step direction, and its slope along the direction, which may be null.
  // The members below then describe that point.
  LinePoint evaluate(const double* scores, const double* direction, double step);

  // Multiplies the scores of some rows by the Hessian.
  void curve(Range rows, double* block) const;
  // Each row's entry (a, b) of the Hessian.
  Vector curvatures(Index a, Index b) const;
  // Each row's mean diagonal entry.
  Values mean_curvatures();

  // A kinked loss is minimized through a run of smooth ones, each anchored at the slopes that the
  // last one ended with: the method of multipliers.
  bool is_kinked() const { return Piecewise::of(spec_).stiffness == Piecewise::kHuge; }
  bool has_tail() const {
    return spec_.kind == LossKind::logistic || spec_.kind == LossKind::poisson;
  }
  void stiffen(double stiffness);
  // The true loss, and by how much it exceeds the linear bound that the present slopes give.
  std::pair<double, double> exact_value_and_gap(const double* scores) const;

  const Index outputs;
  Vector slopes;  // weighted

 private:
  LossSpec spec_;
  Pointwise pointwise_;
  const Samples& x_;
  const double* y_;
  Vector shape_;  // one output: the weighted curvatures; several: what Pointwise::curve needs
  Vector anchors_, means_;
};

}  // namespace gramian
