#include "learn/coordinate_descent.hpp"

#include <numeric>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/workspace.hpp"
#include "data/column.hpp"

namespace gramian {
namespace {

struct Move {
  double gain = 0;  // at least
  bool changed_signs = false;
};

Move sweep(Quadratic& quadratic, const Penalty& penalty, std::span<double> u) {
  Move move;
  for (Index j = 0; j < std::ssize(u); ++j) {
    const double pull = quadratic.diagonal[j] * u[j] - quadratic.slope(j),
                 excess = penalty.excess(j, pull);
    if (u[j] == 0 && excess <= 0) continue;
    const double curvature = quadratic.diagonal[j] + penalty.l2[j];
    const double best = excess > 0 && curvature > 0 ? std::copysign(excess, pull) / curvature : 0;
    move.changed_signs |= !(best * u[j] > 0) && best != u[j];
    const double distance = best - std::exchange(u[j], best);
    quadratic.move(j, distance);
    move.gain += curvature * distance * distance / 2;
  }
  return move;
}

// The t that minimizes l1 ‖v - t‖₁ + l2 ‖v - t‖² / 2, and among ties the nearest to zero.
double cheapest_level(std::span<double> v, double l1, double l2) {
  std::sort(v.begin(), v.end());
  const Index k = std::ssize(v);
  const double mean = std::accumulate(v.begin(), v.end(), 0.0) / double(k);
  for (Index below = 0;; ++below) {
    const double pull = l1 * double(k - 2 * below) / double(k);
    const double t = l2 > 0 ? mean + pull / l2 : pull == 0 ? 0 : pull * INFINITY;
    if (below == k || t <= v[below]) return below > 0 ? std::max(t, v[below - 1]) : t;
  }
}

// Moves each column's k outputs together to where the penalty is least.
void level_outputs(const Penalty& penalty, Index k, std::span<double> u) {
  const Scratch<double> sorted(k);
  for (Index first = 0; first < std::ssize(u); first += k) {
    if (penalty.l1[first] == 0 || max_abs(&u[first], k) == 0) continue;
    std::copy_n(&u[first], k, sorted.data());
    const double level = cheapest_level(sorted, penalty.l1[first], penalty.l2[first]);
    for (double& entry : u.subspan(first, k)) entry -= level;
  }
}

// A Newton step on the nonzero coordinates, with their signs held. Those that would cross zero stop
// there; if that spoils the step, it is shortened, at worst to the first crossing.
Move step_on_support(Quadratic& quadratic, const Penalty& penalty, Index effort,
                     std::span<double> u) {
  const Index k = quadratic.outputs;
  if (k > 1) level_outputs(penalty, k, u);
  Support support;
  std::vector<Index>& active = support.active;
  Vector pull, &ridge = support.ridge;
  for (Index j = 0; j < std::ssize(u); ++j) {
    if (u[j] == 0) continue;
    if (k > 1 && j % k == 0 && std::count(&u[j], &u[j] + k, 0.0) == 0)
      support.groups.push_back(std::ssize(active));
    if (quadratic.seeks_twins && penalty.is_loose(j, quadratic.diagonal[j]))
      support.loose.push_back(std::ssize(active));
    active.push_back(j);
    ridge.push_back(penalty.l2[j]);
    pull.push_back(-quadratic.slope(j) - penalty.l2[j] * u[j] - std::copysign(penalty.l1[j], u[j]));
  }
  const Index n = std::ssize(active);
  if (n < 2) return {};
  Vector newton = pull, step(n), curved(n);
  quadratic.solve(support, effort, newton.data());

  const auto is_bounded = [&](Index i) {
    return (penalty.positive || penalty.l1[active[i]] > 0) && newton[i] * u[active[i]] < 0;
  };
  double first_crossing = 1;
  for (Index i = 0; i < n; ++i) {
    if (is_bounded(i)) first_crossing = std::min(first_crossing, -u[active[i]] / newton[i]);
  }
  for (const double share : {1.0, 0.5, 0.25, 0.0}) {
    const double length = std::pow(first_crossing, 1 - share);
    for (Index i = 0; i < n; ++i) {
      const bool stops = is_bounded(i) && length >= -u[active[i]] / newton[i];
      step[i] = stops ? -u[active[i]] : length * newton[i];
    }
    quadratic.multiply(active, step.data(), curved.data());
    double gain = 0;
    for (Index i = 0; i < n; ++i)
      gain += step[i] * (pull[i] - (curved[i] + ridge[i] * step[i]) / 2);
    if (!(gain > 0)) continue;
    for (Index i = 0; i < n; ++i) u[active[i]] += step[i];
    quadratic.move(active, step.data());
    return {gain, first_crossing < 1};
  }
  return {};
}

// The nonzero coefficients, and as many again of those that most want to be. Returns whether any
// that want to be are left out.
bool choose_working_set(Values slopes, const Penalty& penalty, Values u,
                        std::vector<Index>& chosen) {
  std::vector<std::pair<double, Index>> candidates;
  for (Index j = 0; j < std::ssize(u); ++j) {
    const double excess = penalty.excess(j, -slopes[j]);
    if (u[j] != 0) chosen.push_back(j);
    // Those just short of it are likely to want to once the others have moved.
    if (u[j] == 0 && excess > -0.1 * penalty.l1[j]) candidates.emplace_back(-excess, j);
  }
  const std::size_t room = std::min(candidates.size(), std::max<std::size_t>(chosen.size(), 64));
  std::nth_element(candidates.begin(), candidates.begin() + room, candidates.end());
  for (std::size_t k = 0; k < room; ++k) chosen.push_back(candidates[k].second);
  std::sort(chosen.begin(), chosen.end());
  return room < candidates.size() && candidates[room].first < 0;
}

}  // namespace

Descent descend(Quadratic& quadratic, const Penalty& penalty, double gain, Index most_sweeps,
                std::span<double> u) {
  Descent result;
  // Between two nearly equal columns a sweep gains nothing and a Newton step much, so a slow sweep
  // is believed only right after a whole Newton step on the same signs, or after many idle rounds.
  // A Newton step also comes first, or the first sweep would let in every column that the old
  // support could have answered.
  bool after_newton = !step_on_support(quadratic, penalty, 20, u).changed_signs;
  // Each loose coordinate may take a round to change its sign.
  Index patience = 4;
  for (Index j = 0; j < std::ssize(u) && quadratic.seeks_twins && patience < 64; ++j)
    patience += 2 * (penalty.l1[j] > 0 && penalty.is_loose(j, quadratic.diagonal[j]));
  for (Index since = 0, steps = 0, idle = 0; result.cost < most_sweeps; checkpoint()) {
    ++result.sweeps, ++result.cost;
    const Move swept = sweep(quadratic, penalty, u);
    const bool slow = !(swept.gain > gain);
    if (slow && after_newton && !swept.changed_signs) return {result.sweeps, result.cost, true};
    if (slow && idle >= patience) return {result.sweeps, result.cost, !quadratic.has_twins};
    after_newton = false;
    const Index cost = quadratic.solve_cost(std::ssize(u) - std::count(u.begin(), u.end(), 0.0));
    if (++since < cost && !slow) continue;

    // A support that is larger than its rank sheds one coordinate per step, so steps come in runs
    // that lengthen as the descent drags on.
    double gained = swept.gain;
    for (Index run = std::min<Index>(1 + steps / 2, 32); run > 0 && !after_newton; --run) {
      const Index effort = std::min<Index>(10 + 2 * result.sweeps, 200);
      const Move step = step_on_support(quadratic, penalty, effort, u);
      result.cost += (run > 1) + effort / 50;
      gained += step.gain;
      after_newton = !step.changed_signs;
    }
    idle = gained > 2 * gain ? 0 : idle + 1;
    since = 0;
    ++steps;
  }
  return result;
}

Descent descend_on_working_set(const Design& z, Values h, Values slopes, const Penalty& penalty,
                               double gain, Index most_sweeps, std::span<double> u) {
  const Index p = z.x.cols;
  std::vector<Index> chosen;
  const bool left_out = choose_working_set(slopes, penalty, u.first(p), chosen);
  const Index n = std::ssize(chosen);
  Vector storage, means(n), start(n), part(n);
  const std::vector<Column> columns = z.columns(chosen, storage);

  // Keeping the intercept at its best is the same as centring the columns.
  const double total = std::max(sum_abs(h.data(), z.rows), 1e-300),
               level_slope = z.has_intercept ? slopes[p] : 0;
  for (Index k = 0; k < n; ++k) {
    means[k] = z.has_intercept ? dot(columns[k], h.data()) / total : 0;
    start[k] = slopes[chosen[k]] - means[k] * level_slope;
    part[k] = u[chosen[k]];
  }

  // Where free columns rival the rows in number, they are dependent in earnest.
  const Penalty own = penalty.subset(chosen);
  Index loose = 0;
  for (Index k = 0; k < n; ++k) loose += own.is_loose(k, total);
  const auto run = [&](Quadratic&& quadratic) {
    quadratic.seeks_twins = 2 * loose < z.rows;
    return descend(quadratic, own, gain, most_sweeps, part);
  };
  Descent result;
  if (z.x.is_sparse() || n > 4 * z.rows + 64 || n > 4000) {
    result = run(ColumnQuadratic(columns, h, means, total, std::move(start)));
  } else {
    const Matrix<double> rooted = as_rows(storage.data(), n, z.rows);
    Vector roots(z.rows);
    for (Index i = 0; i < z.rows; ++i) roots[i] = std::sqrt(h[i]);
    for (Index k = 0; k < n; ++k) {
      for (Index i = 0; i < z.rows; ++i)
        rooted.at(k, 0)[i] = (rooted.at(k, 0)[i] - means[k]) * roots[i];
    }
    const ScratchMatrix<double> hessian(n, n);
    multiply<double>(hessian, rooted, rooted.transposed(), Part::lower);
    mirror_lower<double>(hessian);
    const auto exact = [&](const double* x, double* y) {
      const Scratch<double> scores(z.rows);
      multiply(scores.column(), rooted.transposed(), column_view(x, n));
      multiply(column_view(y, n), rooted, scores.column());
    };
    result = run(GramQuadratic(hessian, exact, std::move(start)));
  }

  if (z.has_intercept) u[p] -= level_slope / total;
  for (Index k = 0; k < n; ++k) {
    if (z.has_intercept) u[p] -= means[k] * (part[k] - u[chosen[k]]);
    u[chosen[k]] = part[k];
  }
  result.settled &= !left_out;
  return result;
}

}  // namespace gramian
