// A program in units of its own, with every constraint as a row of Cx + s = h. The slack s is zero
// in the equalities, which come first, and not negative in the inequalities and then the bounds.
#pragma once

#include "programs/program.hpp"

namespace gramian::programs {

struct ScaledProgram {
  struct Bound {
    Index variable;
    double sign;  // its entry in C
  };

  explicit ScaledProgram(const Program& program);

  Index constraints() const { return std::ssize(h); }
  View dense_rows() const { return as_rows(c.data(), rows, n); }
  View curvature() const { return as_rows(p.data(), n, n); }
  bool is_diagonal() const { return p.empty(); }
  bool is_convex() const;
  void drop_objective();

  Vector times_p(Values x) const;
  Vector times_c(Values x) const;
  Vector times_c_transposed(Values z) const;

  // The point within the bounds that is nearest to zero.
  Vector origin() const;
  // Writes a point and its multipliers in the user's units.
  void restore(const Program& program, Values x, Values z, Answer& answer) const;

  Index n, equalities, rows;
  Vector p, p_diagonal, q, c, h;  // p is empty if P is diagonal
  List<Bound> bounds;
  List<Index> inequalities;  // the rows of G with a finite h
  // Powers of two. The user's x is ours times `variable_units`; our rows and our objective are the
  // user's times their factors.
  Vector variable_units, row_factors;
  double objective_factor = 1;

 private:
  void read(const Program& program);
  void balance();
  void choose_units();
  void rescale_objective(double of_p, double of_q);
};

}  // namespace gramian::programs
