#include <numeric>

#include "blas/vector.hpp"
#include "network/network.hpp"
#include "optimize/lbfgs.hpp"

namespace gramian::network {

Cost minimize(Trainer& trainer, Index rows, std::span<double> parameters, Index most_evaluations,
              Progress& progress) {
  constexpr double kLeastGain = 2e-8;  // over ten iterations
  List<Index> all(rows);
  std::iota(all.begin(), all.end(), 0);
  const Index n = std::ssize(parameters);
  Index evaluations = 0;
  double steepest = 0;
  Cost cost;
  const auto objective = [&](const double* point, double* slopes) {
    trainer.set(Trainer::parameters, point);
    cost = trainer.differentiate(all);
    trainer.get(Trainer::gradient, slopes);
    ++evaluations, steepest = max_abs(slopes, n);
    return cost.minimized;
  };

  // An iteration ends at the point that it evaluated last.
  Progress inner{progress.tolerance, progress.most_iterations, [&](double) {
                   progress.record(cost.reported);
                   if (steepest <= progress.tolerance) throw Outcome::converged;
                   if (evaluations >= most_evaluations) throw Outcome::out_of_iterations;
                 }};
  try {
    minimize_lbfgs(objective, {}, Vector(n, 1), kLeastGain, parameters, inner);
    progress.outcome = inner.outcome;
  } catch (const Outcome outcome) {
    progress.outcome = outcome;
  }
  trainer.set(Trainer::parameters, parameters.data());
  return trainer.differentiate(all);
}

}  // namespace gramian::network
