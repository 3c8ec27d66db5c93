// Linear systems and least squares on an operator, with SciPy's stopping rules. Both start from the
// x that they are given, and fill it with NaN if they meet NaN or infinity.
#pragma once

#include "iterative/krylov.hpp"

namespace gramian {

// Stops at ‖b - A x‖ ≤ max(relative ‖b‖, absolute).
struct CgSettings {
  double relative, absolute;
  Index most_steps;
  const FunctionRef<void()>* after_step = nullptr;
};

// Returns whether it converged, and writes the steps taken.
bool solve_by_cg(LinearOperator& a, LinearOperator* inverse, const double* b,
                 const CgSettings& settings, double* x, Index& steps);

struct LsqrSettings {
  double damp, a_tolerance, b_tolerance, condition_limit;
  Index most_steps;
};

struct LsqrReport {
  int reason = 0;  // SciPy's `istop`
  Index steps = 0;
  double residual = 0, damped_residual = 0, size = 0, condition = 0, gradient = 0, length = 0;
};

// `variances` is null, or zeros.
LsqrReport solve_by_lsqr(LinearOperator& a, const double* b, const LsqrSettings& settings,
                         double* x, double* variances);

}  // namespace gramian
