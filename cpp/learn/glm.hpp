// Linear models with any loss and penalty, solved to the optimum.
#pragma once

#include "data/design.hpp"
#include "learn/loss_spec.hpp"
#include "optimize/progress.hpp"

namespace gramian {

// Minimizes Σ weight loss + penalty, from the coefficients that `model` holds. One row of
// coefficients takes y as a number or as -1 or 1; several take it as the number of a class.
void fit_glm(const Samples& x, const double* y, bool intercept, LossSpec loss, PenaltySpec penalty,
             Coefficients model, Progress& progress);

// Minimizes Σ max(0, 1 - score[i] + score[j]) + l2 ‖w‖² / 2 over the pairs of one query in which i
// has the higher level. Levels count from zero.
void fit_ranking(const Samples& x, std::span<const Index> levels, std::span<const Index> queries,
                 double l2, Coefficients model, Progress& progress);

}  // namespace gramian
