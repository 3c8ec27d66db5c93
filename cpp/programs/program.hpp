// min ½ xᵀPx + qᵀx, subject to Ax = b, Gx ≤ h and lower ≤ x ≤ upper.
#pragma once

#include "core/vector.hpp"

namespace gramian::programs {

using View = ConstMatrix<double>;

// Entries are finite, save that h and the bounds may be infinite where that lifts them.
struct Program {
  View p;  // empty for a linear program
  Values q;
  View a;
  Values b;
  View g;
  Values h;
  Values lower, upper;
};

// The first five are numbered as SciPy's `linprog` numbers them.
enum class Ending { optimal, out_of_iterations, infeasible, unbounded, stalled, nonconvex };

// At an optimum Px + q + Aᵀy + Gᵀz + z_box = 0, with z ≥ 0.
struct Answer {
  Ending ending = Ending::stalled;
  Index iterations = 0;
  Vector x, y, z, z_box;
  double objective = 0, gap = 0;
};

// A primal-dual interior-point method. See interior.cpp.
Answer solve_by_interior_point(const Program& program, double tolerance, Index most_iterations);

enum class PivotRule { devex, largest_coefficient, bland };

// The simplex method numbers x first, then the rows of A, then those of G.
struct SimplexSettings {
  PivotRule rule;
  std::span<const Index> order;  // of all those variables: ties go to the earliest
  Values start;                  // any point, or empty
  Index most_iterations;
};

// The start, and the state after each pivot.
struct Trace {
  List<Index> bases;
  Vector points;
};

// The revised simplex method, for a linear program with a finite h. See simplex.cpp.
Answer solve_by_simplex(const Program& program, const SimplexSettings& settings, Trace* trace);

}  // namespace gramian::programs
