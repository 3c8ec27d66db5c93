#pragma once

#include <functional>

#include "svm/rows.hpp"

namespace gramian::svm {

// A dual of up to this size is solved with its whole kernel matrix at hand.
inline constexpr Index kWholeSize = 1100;

struct Settings {
  double tolerance;
  double cache_bytes;
  bool shrinking;
  Index most_steps;
  std::function<void(double)> on_round = {};  // is told the objective
};

// Closes the gap to the tolerance, or to the noise, at any size.
void solve_by_working_sets(const TrainingKernel& source, Dual& dual, const Settings& settings,
                           Index& steps_left);

}  // namespace gramian::svm
