#pragma once

#include "core/function_ref.hpp"
#include "optimize/progress.hpp"

namespace gramian {

// Returns the value of a convex function at x, and writes its gradient.
using Objective = FunctionRef<double(const double* x, double* gradient)>;

// Minimizes objective(x) + Σ l1[i] |x[i]| by limited-memory BFGS, keeping each step within one
// orthant (Andrew and Gao). `l1` may be empty. `curvatures` guesses the Hessian's diagonal. Stops
// when the last few iterations have together gained less than `gain` of the objective.
void minimize_lbfgs(Objective objective, Values l1, Values curvatures, double gain,
                    std::span<double> x, Progress& progress);

}  // namespace gramian
