#pragma once

#include "data/design.hpp"
#include "learn/loss_spec.hpp"
#include "optimize/progress.hpp"

namespace gramian {

// Coordinate ascent on the dual of a piecewise loss with an L2 penalty, a sample at a time. Dense
// data must be float64, with contiguous rows. It suits data with few samples per column and no wild
// scales, and gives up on other data. Either way `model` holds its best. `unit` is the size of a
// typical score.
bool try_dual_descent(const Samples& x, const double* y, bool intercept, LossSpec loss, double l2,
                      double unit, Coefficients model, Progress& progress);

}  // namespace gramian
