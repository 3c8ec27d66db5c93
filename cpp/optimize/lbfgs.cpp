#include "optimize/lbfgs.hpp"

#include "blas/vector.hpp"
#include "optimize/limited_memory.hpp"
#include "optimize/line_search.hpp"

namespace gramian {
namespace {

constexpr Index kMemory = 10;

}  // namespace

void minimize_lbfgs(Objective objective, Values l1, Values curvatures, double gain,
                    std::span<double> x, Progress& progress) {
  const Index n = std::ssize(x), first = progress.iterations();
  const auto weight = [&](Index i) { return l1.empty() ? 0 : l1[i]; };
  const auto evaluate = [&](const double* point, Vector& slopes) {
    double value = objective(point, slopes.data());
    for (Index i = 0; i < std::ssize(l1); ++i) value += l1[i] * std::abs(point[i]);
    return value;
  };
  LimitedMemory memory(n, kMemory, curvatures);
  Vector gradient(n), steepest(n), direction(n), orthant(n);
  double value = evaluate(x.data(), gradient);

  for (progress.outcome = Outcome::out_of_iterations; !progress.exhausted();) {
    for (Index i = 0; i < n; ++i) {
      const double pull = x[i] != 0 ? std::copysign(weight(i), x[i])
                                    : std::clamp(-gradient[i], -weight(i), weight(i));
      direction[i] = steepest[i] = -(gradient[i] + pull);
      orthant[i] = weight(i) == 0 ? 0 : std::copysign(1.0, x[i] != 0 ? x[i] : steepest[i]);
    }
    memory.apply(direction.data());
    const auto is_held = [&](Index i) {
      return weight(i) > 0 && x[i] == 0 && direction[i] * steepest[i] <= 0;
    };
    for (Index i = 0; i < n; ++i) direction[i] = is_held(i) ? 0 : direction[i];

    Vector point(n), slopes(n);
    const auto at = [&](double step) {
      for (Index i = 0; i < n; ++i) {
        point[i] = x[i] + step * direction[i];
        if (point[i] * orthant[i] < 0) point[i] = 0;
      }
      LinePoint found{step, evaluate(point.data(), slopes), 0};
      for (Index i = 0; i < n; ++i)
        found.slope += point[i] != 0 ? (slopes[i] + weight(i) * orthant[i]) * direction[i] : 0;
      return found;
    };
    const double slope = -dot(steepest.data(), direction.data(), n);
    const double reached = slope < 0 ? search_line(at, {0, value, slope}, 0.9, 1e10).value : value;
    if (!(reached < value)) {
      if (memory.forget()) continue;
      progress.outcome = Outcome::converged;
      return;
    }

    // The curvature that matters is that among the variables which are free to move.
    for (Index i = 0; i < n; ++i) {
      point[i] -= std::exchange(x[i], point[i]);
      slopes[i] -= std::exchange(gradient[i], slopes[i]);
      if (point[i] == 0) slopes[i] = 0;
    }
    memory.add(std::move(point), std::move(slopes));
    progress.record(value = reached);
    const Index before = progress.iterations() - 1 - kMemory;
    if (before >= first && progress.history[before] - value <= gain * std::abs(value)) {
      progress.outcome = Outcome::converged;
      return;
    }
  }
}

}  // namespace gramian
