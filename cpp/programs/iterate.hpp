// A point with its slacks and multipliers, and how far they are from optimal.
#pragma once

#include <optional>

#include "programs/kkt.hpp"

namespace gramian::programs {

struct Iterate {
  Vector x, s, z;
};

struct Residuals {
  // `least` is the size under which x and the gradient count as zero.
  Residuals(const ScaledProgram& program, const Iterate& point, double least);

  // The largest of the three relative errors; NaN if the point is not finite.
  double error() const;
  double stiffness() const { return gradient_size / x_size; }

  Vector px, cx, ctz;
  Vector dual, primal;  // Px + q + Cᵀz and Cx + s - h
  double x_size, gradient_size, complementarity;
  double dual_error, primal_error = 0, gap_error;
};

// The errors of `Residuals` are relative to the largest entries, which may hide a whole constraint.
// This is whether each condition of an optimum also holds beside its own terms or the user's 1.
bool holds_one_by_one(const ScaledProgram& program, const Iterate& point, double tolerance);

// Whether Cᵀz = 0 and hᵀz < 0, which by Farkas's lemma leaves no feasible point.
bool proves_infeasible(const ScaledProgram& program, const Iterate& point, const Residuals& r);
// Whether Px = 0, Cx ≤ 0 and qᵀx < 0, so that the objective falls for ever along x.
bool is_ray(const ScaledProgram& program, const Iterate& point, const Residuals& r);

// The optimum to rounding error, if `active` is nearly the set of the constraints that bind there.
// Each of the `rounds` solves with those as equalities, and then mends the set.
std::optional<Iterate> polish(const ScaledProgram& program, KktSystem& system, const Iterate& start,
                              List<char> active, int rounds, double tolerance);

}  // namespace gramian::programs
