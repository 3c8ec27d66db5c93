// max Σ φ_v(x_v) + Σ ψ_f(x_f) over variables with finitely many states, by dual decomposition.
#pragma once

#include "core/vector.hpp"

namespace gramian::programs {

// The first tables are the φ, one for each variable in turn.
struct FactorModel {
  std::span<const Index> states;   // how many each variable has
  std::span<const Index> arities;  // how many variables each ψ has
  std::span<const Index> scopes;   // those variables, for one ψ after another
  Values scores;                   // the tables in C order, one after another; -∞ forbids
};

struct Labelling {
  List<Index> labels;
  double score, bound;
  bool settled = false;  // whether the bound will fall no further
  bool closed = false;   // whether the score meets it
  Vector history;        // the score and the bound after each sweep
};

Labelling decompose(const FactorModel& model, double tolerance, Index most_sweeps);

}  // namespace gramian::programs
