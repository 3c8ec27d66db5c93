// The method of multipliers, for losses with a kink.
#pragma once

#include "learn/newton.hpp"

namespace gramian {

// Each round anchors a stiffer smoothing of the loss at the slopes that the last one found. Those
// slopes are feasible for the dual, so the gap that they leave bounds the error. `unit` is the size
// of a typical score.
void minimize_by_multipliers(Newton& newton, Loss& loss, const Penalty& penalty, double unit,
                             Progress& progress);

}  // namespace gramian
