#pragma once

#include <functional>

#include "core/vector.hpp"

namespace gramian {

enum class Outcome { converged, out_of_iterations, stalled, separable, diverged };

// When an iterative fit stops, and what it has seen.
struct Progress {
  double tolerance;
  Index most_iterations;
  std::function<void(double)> on_iteration = {};
  Vector history = {};  // the objective after each iteration
  Outcome outcome = Outcome::converged;
  const char* method = "";

  Index iterations() const { return std::ssize(history); }
  bool exhausted() const { return iterations() >= most_iterations; }
  void record(double objective) {
    history.push_back(objective);
    if (on_iteration) on_iteration(objective);
  }
};

}  // namespace gramian
