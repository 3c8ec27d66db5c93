#include "learn/multipliers.hpp"

namespace gramian {

void minimize_by_multipliers(Newton& newton, Loss& loss, const Penalty& penalty, double unit,
                             Progress& progress) {
  const double goal = std::max(progress.tolerance / 100, 1e-13);
  Progress inner{0, 0};
  double stiffness = 1 / unit, gap = 1, floor = 0;
  for (progress.outcome = Outcome::out_of_iterations; !progress.exhausted();) {
    loss.stiffen(stiffness);
    inner.most_iterations = inner.iterations() + 50;
    const double promise =
        newton.minimize(std::max(gap * 1e-3, goal * 1e-2), floor, -INFINITY, inner);
    const auto [exact, slack] = loss.exact_value_and_gap(newton.scores.data());
    const double value = exact + penalty.value(newton.u);
    progress.record(value);
    if (inner.outcome == Outcome::diverged) return void(progress.outcome = inner.outcome);
    if (floor == 0) floor = 1e-18 * value;
    if (slack + promise <= goal * value + floor * 1e3)
      return void(progress.outcome = Outcome::converged);
    gap = std::min((slack + promise) / value, 1.0);
    if (inner.outcome != Outcome::out_of_iterations)
      stiffness = std::min(4 * stiffness, 1e7 / unit);
  }
}

}  // namespace gramian
