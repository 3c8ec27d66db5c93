// Mehrotra's predictor and corrector, on the homogeneous embedding (Andersen and Ye, 1999)
//
//   Px + Cᵀz + qτ = 0,   Cx + s = hτ,   κ + qᵀx + hᵀz + xᵀPx/τ = 0,   s, z, τ, κ ≥ 0.
//
// It always has a solution: an optimum if τ > 0, and otherwise a proof that there is none. Here
// the point is divided by τ after each step, and a direction (u, v, w) is taken relative to the
// ray through the point, as in dx = u + x dτ. Then q and h drop out of Newton's equations,
//
//   Pu + Cᵀw = -(η + dτ) r_dual,   Cu + v = -(η + dτ) r_primal,   zv + sw = -c - 2sz dτ,
//   (κ + sᵀz) (dτ - η) = r_dualᵀu - r_primalᵀw - Σc - c_κ,
//
// whose right-hand sides all shrink as the method converges, so that nothing large has to cancel.
#include <numeric>

#include "core/cancellation.hpp"
#include "programs/algebra.hpp"
#include "programs/iterate.hpp"

namespace gramian::programs {
namespace {

constexpr double kLeast = 1e-3;  // in the program's own units, sizes under this count as zero
constexpr double kFar = 1e10;
constexpr double kShift = 1e-13;
constexpr double kToBoundary = 0.99;
constexpr double kPolishFrom = 1e-4, kPolishEvery = 1e-3;

struct Direction {
  Vector x, s, z;  // u, v and w
  double tau = 0, kappa = 0;
};

class InteriorPoint {
 public:
  explicit InteriorPoint(const ScaledProgram& program)
      : program_(program), first_(program.equalities), end_(program.constraints()), kkt_(program) {
    point_.x = program.origin();
    point_.s = point_.z = Vector(end_);
    const Vector cx = program.times_c(point_.x);
    for (Index i = first_; i < end_; ++i) {
      point_.s[i] = std::max(program.h[i] - cx[i], 1.);
      point_.z[i] = 1 / point_.s[i];
    }
    best = point_;
    active_.assign(end_, false);
    std::fill_n(active_.begin(), first_, true);
  }

  Ending run(double tolerance, Index most_iterations) {
    double least_error = kInfinity, polish_at = first_ == end_ ? kInfinity : kPolishFrom;
    Ending ending = Ending::stalled;
    for (int idle = 0; idle < 30; ++iterations, checkpoint()) {
      const Residuals r(program_, point_, kLeast);
      const double error = r.error();
      if (std::isnan(error)) break;
      idle = error < 0.9 * least_error ? 0 : idle + 1;
      if (error < least_error) least_error = error, best = point_;
      if (error <= polish_at) {
        if (finish(tolerance)) return Ending::optimal;
        polish_at = std::min(error, 1.) * kPolishEvery;
      }
      // Short of an exact answer, a few more steps buy digits in x.
      const bool close = least_error <= 1e-4 * tolerance || (least_error <= tolerance && idle > 1);
      if (close && holds_one_by_one(program_, best, tolerance)) break;
      if (close && error <= tolerance && holds_one_by_one(program_, point_, tolerance)) {
        best = point_;
        break;
      }
      if (close || least_error > tolerance) {
        if (proves_infeasible(program_, point_, r)) return Ending::infeasible;
        if (is_ray(program_, point_, r)) return Ending::unbounded;
      }
      if (iterations == most_iterations) ending = Ending::out_of_iterations;
      if (iterations == most_iterations || !step(r)) break;
    }
    if (least_error < kPolishFrom && finish(tolerance)) return Ending::optimal;
    const bool solved = least_error <= tolerance && holds_one_by_one(program_, best, tolerance);
    return solved ? Ending::optimal : ending;
  }

  // For a program without an objective. A point far out is not excused its violations.
  Ending seek_feasible(double tolerance, Index most_iterations) {
    for (; iterations < most_iterations; ++iterations, checkpoint()) {
      const Residuals r(program_, point_, kLeast);
      if (std::isnan(r.error())) break;
      bool feasible = true;
      for (Index i = 0; i < end_; ++i) {
        const double limit = program_.h[i], excess = r.cx[i] - limit;
        const double one = std::clamp(100 * program_.row_factors[i], 1e-6, 1.);
        feasible &= (i < first_ ? std::abs(excess) : excess) <=
                    tolerance * (std::abs(limit) + one) + 1e-15 * r.x_size;
      }
      if (feasible) return Ending::optimal;
      if (proves_infeasible(program_, point_, r)) return Ending::infeasible;
      if (!step(r)) break;
    }
    return Ending::stalled;
  }

  Iterate best;
  Index iterations = 0;

 private:
  bool finish(double tolerance) {
    const bool was_careful = kkt_.careful;
    std::optional<Iterate> exact = polish(program_, kkt_, point_, active_, 4, tolerance);
    kkt_.careful = was_careful;
    if (exact) best = std::move(*exact);
    return exact.has_value();
  }

  // The right-hand sides that remove `share` of the residuals, and `c` from the products sz.
  Pair demands(const Residuals& r, double share, Values c) const {
    Pair sides{r.dual, r.primal};
    scale(sides.primal.data(), program_.n, -share), scale(sides.dual.data(), end_, -share);
    for (Index i = first_; i < end_; ++i) sides.dual[i] += c[i] / point_.z[i];
    return sides;
  }

  // `per_tau` is what a unit of dτ adds to the direction. Gives nothing if the solve was too rough.
  std::optional<Direction> direction(const Residuals& r, const Pair& per_tau, double eta, Vector c,
                                     double c_kappa, bool check) const {
    const auto work = [&](const Pair& d) {
      return inner(r.dual, d.primal) - inner(r.primal, d.dual);
    };
    Pair sides = demands(r, eta, c), d = kkt_.solve(sides.primal, sides.dual);
    const double total = kappa_ + r.complementarity;
    const double tau = (eta * total + work(d) - std::accumulate(c.begin(), c.end(), c_kappa)) /
                       (total - work(per_tau));
    add(d.primal, per_tau.primal, tau), add(d.dual, per_tau.dual, tau);
    for (Index i = first_; i < end_; ++i) c[i] += 2 * tau * point_.s[i] * point_.z[i];
    if (check) {
      sides = demands(r, eta + tau, c);
      const bool accurate =
          kkt_.refine(d, sides.primal, sides.dual, 1e-3 * largest(r.dual) + 1e-13 * r.gradient_size,
                      (1e-3 * r.primal_error + 1e-13) * r.x_size);
      if (!accurate && !kkt_.careful) return std::nullopt;
    }
    for (Index i = first_; i < end_; ++i) c[i] = -(c[i] + point_.s[i] * d.dual[i]) / point_.z[i];
    return Direction{std::move(d.primal), std::move(c), std::move(d.dual), tau,
                     -c_kappa - kappa_ * tau};
  }

  // The inverse of the longest step that keeps s, z, τ and κ positive.
  double steepness(const Direction& d) const {
    double fall = std::max(0., -d.kappa / kappa_ + d.tau);
    for (Index i = first_; i < end_; ++i)
      fall = std::max({fall, -d.s[i] / point_.s[i], -d.z[i] / point_.z[i]});
    return fall - d.tau;
  }

  bool step(const Residuals& r) {
    auto& [x, s, z] = point_;
    Vector compliance(end_), c(end_);
    for (Index i = first_; i < end_; ++i) compliance[i] = s[i] / z[i], c[i] = 2 * s[i] * z[i];
    // Cholesky needs a free variable to weigh not too much less than one far from its bounds.
    const double mean = (r.complementarity + kappa_) / double(end_ - first_ + 1);
    const double weight = kkt_.careful ? 0 : std::min(mean / (r.x_size * r.gradient_size), 1e-2);
    kkt_.factor(compliance, r.stiffness(), std::max(kShift, 1e-6 * weight));
    const Pair sides = demands(r, 1, c), per_tau = kkt_.solve(sides.primal, sides.dual);

    scale(c.data(), end_, 0.5);
    const Direction affine = *direction(r, per_tau, 1, c, kappa_, false);
    const double reach = 1 / std::max(steepness(affine), 1.), sigma = std::pow(1 - reach, 3);
    const double aim = sigma * mean;
    // The second-order term is trusted only as far as the predictor could go.
    const double trust = std::min(1., 4 * reach);
    for (Index i = first_; i < end_; ++i)
      c[i] += trust * (affine.s[i] + s[i] * affine.tau) * (affine.z[i] + z[i] * affine.tau) - aim;
    const std::optional<Direction> d =
        direction(r, per_tau, 1 - sigma, c, kappa_ + trust * affine.kappa * affine.tau - aim, true);
    if (!d) return kkt_.careful = true, step(r);

    const double length = 1 / std::max(steepness(*d) / kToBoundary, 1.), tau = 1 + length * d->tau;
    if (!(length > 1e-8)) return false;
    // A constraint that will bind loses its slack faster than its multiplier.
    for (Index i = first_; i < end_; ++i) active_[i] = d->s[i] / s[i] < d->z[i] / z[i];
    add(x, d->x, length / tau), add(s, d->s, length / tau), add(z, d->z, length / tau);
    kappa_ = (kappa_ + length * d->kappa) / tau;
    return true;
  }

  const ScaledProgram& program_;
  const Index first_, end_;  // the inequalities
  KktSystem kkt_;
  Iterate point_;
  double kappa_ = 1;
  List<char> active_;
};

// The steepest ray within the unit box, by a linear program that always has an optimum.
bool has_ray(const ScaledProgram& program, Index most_iterations) {
  const Index n = program.n;
  Vector level(program.c.begin(), program.c.begin() + program.equalities * n);
  level.insert(level.end(), program.p.begin(), program.p.end());
  Vector lower(n, -1), upper(n, 1);
  for (const auto [j, sign] : program.bounds) (sign > 0 ? upper : lower)[j] = 0;
  for (Index j = 0; j < n && program.is_diagonal(); ++j) {
    if (program.p_diagonal[j] > 0) lower[j] = upper[j] = 0;
  }
  const View a = as_rows(level.data(), std::ssize(level) / n, n);
  const View g = program.dense_rows().rows_from(program.equalities);
  const Vector b(a.rows), h(g.rows), zeros(program.constraints());
  const Program cone{{}, program.q, a, b, g, h, lower, upper};
  const ScaledProgram scaled(cone);
  InteriorPoint method(scaled);
  method.run(1e-10, most_iterations);
  Answer answer;
  scaled.restore(cone, method.best.x, method.best.z, answer);
  const Iterate ray{answer.x, zeros, zeros};
  return is_ray(program, ray, Residuals(program, ray, 1));
}

Answer solve_as_given(const Program& program, double tolerance, Index most_iterations) {
  Answer answer;
  ScaledProgram scaled(program);
  if (!scaled.is_convex()) return answer.ending = Ending::nonconvex, answer;
  InteriorPoint method(scaled);
  answer.ending = method.run(tolerance, most_iterations);
  answer.iterations = method.iterations;
  scaled.restore(program, method.best.x, method.best.z, answer);

  // An iterate that ran far makes any residual look small, and a ray leads nowhere if no point is
  // feasible. Simpler programs settle those doubts.
  const bool ran_far = std::max(largest(method.best.x), 1e-3 * largest(method.best.z)) > 1e3;
  if (answer.ending == Ending::infeasible || answer.ending == Ending::out_of_iterations ||
      (answer.ending == Ending::optimal && !ran_far))
    return answer;
  if (answer.ending != Ending::unbounded && has_ray(scaled, most_iterations))
    answer.ending = Ending::unbounded;
  scaled.drop_objective();
  const Ending alone = InteriorPoint(scaled).seek_feasible(tolerance, most_iterations);
  if (alone != Ending::optimal) answer.ending = alone;
  return answer;
}

}  // namespace

// A limit like 1e20 mostly stands for none, and it draws the iterates so far out that they lose
// their digits. So such limits are lifted, and put back only if that changes the answer.
Answer solve_by_interior_point(const Program& program, double tolerance, Index most_iterations) {
  bool any = false;
  const auto lift = [&](Values limits, double sign) {
    Vector lifted(limits.begin(), limits.end());
    for (double& limit : lifted) {
      if (sign * limit >= kFar && std::isfinite(limit)) limit = sign * kInfinity, any = true;
    }
    return lifted;
  };
  const Vector h = lift(program.h, 1), lower = lift(program.lower, -1),
               upper = lift(program.upper, 1);
  if (any) {
    const Program relaxed{program.p, program.q, program.a, program.b, program.g, h, lower, upper};
    Answer answer = solve_as_given(relaxed, tolerance, most_iterations);
    bool stands = answer.ending == Ending::optimal;
    for (Index j = 0; j < std::ssize(lower) && stands; ++j)
      stands = program.lower[j] <= answer.x[j] && answer.x[j] <= program.upper[j];
    for (Index i = 0; i < std::ssize(h) && stands; ++i)
      stands =
          h[i] < kInfinity || inner({program.g.at(i, 0), lower.size()}, answer.x) <= program.h[i];
    if (stands || answer.ending == Ending::infeasible) return answer;
  }
  return solve_as_given(program, tolerance, most_iterations);
}

}  // namespace gramian::programs
