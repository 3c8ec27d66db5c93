// Minimizing a quadratic plus an elastic-net penalty. The lasso is this once, and an L1-penalized
// classifier is this at each Newton step.
#pragma once

#include "learn/penalty.hpp"
#include "learn/quadratic.hpp"

namespace gramian {

struct Descent {
  Index sweeps = 0;
  Index cost = 0;  // the sweeps and long runs of Newton steps, which `most_sweeps` limits together
  bool settled = false;
};

// Sweeps over the coordinates until one gains less than `gain`. Sweeps find the support quickly
// and then crawl if columns are correlated, so they alternate with Newton steps on the support.
Descent descend(Quadratic& quadratic, const Penalty& penalty, double gain, Index most_sweeps,
                std::span<double> u);

// The same for the model with these slopes at u and the Hessian Zᵀ diag(h) Z, over the nonzero
// coefficients and the likeliest others. It is `settled` only if no column was left out in vain.
Descent descend_on_working_set(const Design& z, Values h, Values slopes, const Penalty& penalty,
                               double gain, Index most_sweeps, std::span<double> u);

}  // namespace gramian
