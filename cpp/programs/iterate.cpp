#include "programs/iterate.hpp"

#include "core/cancellation.hpp"
#include "programs/algebra.hpp"

namespace gramian::programs {
namespace {

constexpr double kTiny = 1e-14;  // beside the program's own units
constexpr double kRounding = 1e-13;
constexpr int kMostCorrections = 8;

// Newton's method for the active constraints as equalities. It converges though the matrix is
// shifted, and stays near its start where the solution is not unique.
Residuals settle(const ScaledProgram& program, KktSystem& system, Iterate& point,
                 const List<char>& active, double stiffness) {
  const Index count = program.constraints();
  Vector compliance(count);
  for (Index i = 0; i < count; ++i) {
    if (!active[i]) compliance[i] = kInfinity, point.z[i] = 0;
    point.s[i] = 0;
  }
  system.factor(compliance, stiffness, 1e-10);
  double before = kInfinity;
  for (int round = 0;; ++round) {
    for (Index i = program.rows; const auto [j, sign] : program.bounds) {
      if (active[i]) point.x[j] = sign * program.h[i];
      ++i;
    }
    Residuals r(program, point, kTiny);
    for (Index i = 0; i < count; ++i) r.primal[i] *= active[i];
    const double error = std::max(largest(r.primal) / r.x_size, largest(r.dual) / r.gradient_size);
    if (error < 1e-15 || !(error < 0.25 * before) || round == kMostCorrections) return r;
    if (round > 0) before = error;
    const Pair correction = system.solve(r.dual, r.primal);
    add(point.x, correction.primal, -1), add(point.z, correction.dual, -1);
  }
}

}  // namespace

Residuals::Residuals(const ScaledProgram& program, const Iterate& point, double least)
    : px(program.times_p(point.x)),
      cx(program.times_c(point.x)),
      ctz(program.times_c_transposed(point.z)),
      dual(program.q),
      primal(cx),
      x_size(std::max(largest(point.x), least)),
      gradient_size(std::max({largest(program.q), largest(px), largest(point.z), least})),
      complementarity(inner(point.s, point.z)) {
  add(dual, px), add(dual, ctz);
  for (Index i = 0; i < program.constraints(); ++i) {
    primal[i] += point.s[i] - program.h[i];
    primal_error = std::max(primal_error, std::abs(primal[i]) / (std::abs(program.h[i]) + x_size));
  }
  // Multipliers that cancel, or a Px that does, excuse their rounding errors and no more.
  const double noise = std::max(gradient_size, largest(program.p_diagonal) * x_size);
  dual_error = largest(dual) / std::max({largest(program.q), largest(px), least, 1e-2 * noise});
  const double objective = std::abs(0.5 * inner(point.x, px) + inner(point.x, program.q));
  gap_error = (complementarity + std::abs(inner(point.x, dual) - inner(point.z, primal))) /
              std::max(objective, least * std::max(x_size * gradient_size, 1.));
}

double Residuals::error() const {
  return std::isfinite(gap_error) ? std::max({primal_error, dual_error, gap_error}) : kNaN<double>;
}

bool holds_one_by_one(const ScaledProgram& program, const Iterate& point, double tolerance) {
  const Residuals r(program, point, 1);
  const double share = std::max(10 * tolerance, 1e-12);
  const double rounding = kTiny * std::min(r.x_size, 100.);  // running far excuses nothing
  const View c = program.dense_rows();
  for (Index i = 0; i < program.constraints(); ++i) {
    const double over = r.cx[i] - program.h[i];
    const double excess = (i < program.equalities ? std::abs(over) : over) -
                          std::min(share, 10 * share * program.row_factors[i] + rounding);
    if (excess <= share * std::abs(program.h[i])) continue;
    if (i >= program.rows || excess > share * magnitude(c.at(i, 0), point.x)) return false;
  }
  const double one = program.objective_factor;
  for (Index j = 0; j < program.n; ++j) {
    const double excess = std::abs(r.dual[j]) - kTiny * r.gradient_size -
                          10 * share * (one * program.variable_units[j] + std::abs(program.q[j]));
    if (excess <= 0) continue;
    double terms = program.is_diagonal() ? std::abs(r.px[j])
                                         : magnitude(program.curvature().at(j, 0), point.x);
    for (Index i = 0; i < c.rows; ++i) terms += std::abs(c(i, j) * point.z[i]);
    if (excess > 10 * share * terms) return false;
  }
  const double terms = magnitude(point.x.data(), r.px) + magnitude(point.x.data(), program.q);
  return r.complementarity <= 10 * share * (std::max(one, kTiny) + terms);
}

bool proves_infeasible(const ScaledProgram& program, const Iterate& point, const Residuals& r) {
  double gain = 0, terms = 0;
  for (Index i = 0; i < program.constraints(); ++i)
    gain -= program.h[i] * point.z[i], terms += std::abs(program.h[i] * point.z[i]);
  // What is left of Cᵀz allows points beyond gain / left, so it must be small, or else rounding.
  const double left = largest(r.ctz), size = largest(point.z);
  return gain > 1e-11 * terms && left < 1e-11 * size &&
         left < (left < 1e-15 * size ? 1e-5 : 1e-7) * gain;
}

bool is_ray(const ScaledProgram& program, const Iterate& point, const Residuals& r) {
  const double gain = -inner(program.q, point.x), slope = largest(program.q);
  const double bend = largest(program.p_diagonal);
  double violation = bend > 0 ? 10 * largest(r.px) / bend : 0;
  for (Index i = 0; i < program.constraints(); ++i)
    violation = std::max(violation, i < program.equalities ? std::abs(r.cx[i]) : r.cx[i]);
  return gain > 1e-11 * r.x_size * slope && inner(point.x, r.px) < 0.1 * gain &&
         violation * slope < 1e-5 * gain && violation < 1e-12 * r.x_size;
}

std::optional<Iterate> polish(const ScaledProgram& program, KktSystem& system, const Iterate& start,
                              List<char> active, int rounds, double tolerance) {
  Iterate point = start;
  const double stiffness = std::max(largest(start.z), 1.) / std::max(largest(start.x), 1.);
  for (Index before = program.constraints(); rounds > 0; --rounds, checkpoint()) {
    const Residuals r = settle(program, system, point, active, stiffness);
    Index changes = 0;
    for (Index i = program.equalities; i < program.constraints(); ++i) {
      const double slack = program.h[i] - r.cx[i];
      const bool wrong =
          active[i] ? point.z[i] < -kRounding * r.gradient_size : slack < -kRounding * r.x_size;
      point.s[i] = active[i] ? 0 : std::max(slack, 0.);
      point.z[i] = std::max(point.z[i], 0.);
      active[i] ^= wrong, changes += wrong;
    }
    if (changes == 0) {
      const Residuals left(program, point, kTiny);
      const double error = std::max(left.primal_error, left.dual_error);
      if (std::isfinite(left.gap_error) && error <= std::min(tolerance, 1e-11) &&
          holds_one_by_one(program, point, tolerance))
        return point;
    }
    if (changes == 0 || changes > before) break;
    before = changes;
  }
  return std::nullopt;
}

}  // namespace gramian::programs
