#pragma once

#include "learn/loss.hpp"
#include "learn/penalty.hpp"
#include "optimize/progress.hpp"

namespace gramian {

// Minimizes a smooth loss plus the penalty from u, by L-BFGS. It suits many classes and many
// columns under L1: too large for a Hessian, and too coupled for a working set.
void minimize_orthant_wise(const Design& z, Loss& loss, const Penalty& penalty, double gain,
                           Vector& u, Progress& progress);

}  // namespace gramian
