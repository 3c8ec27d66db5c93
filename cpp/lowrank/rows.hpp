// Given V, the rows u of U are independent convex problems:
//
//   minimize  Σ terms(u) + Σₖ l2[k] uₖ² / 2 + l1 Σₖ |uₖ|
//
// A column of U that may not move, such as the ones that carry V's biases, has an infinite l2.
#pragma once

#include "lowrank/entries.hpp"

namespace gramian::lowrank {

// How the Newton step of a row is found.
enum class RowMethod { conjugate_gradients, cholesky, coordinates };

struct RowRule {
  RowMethod method;
  Index steps;            // of conjugate gradients, or sweeps over the coordinates
  double relaxation = 1;  // the multiple of the step that is tried first
  Values l2;
  double l1 = 0;  // this and `positive` need `coordinates`
  bool positive = false;
};

struct Cost {
  double loss = 0, penalty = 0;
};

// Takes one damped Newton step in each row of U, and returns the cost after it.
Cost improve_rows(std::span<const Term> terms, const RowRule& rule, Matrix<double> u);

// Returns the loss and writes its gradient.
double loss_gradient(std::span<const Term> terms, ConstMatrix<double> u, Matrix<double> gradient);

// scores[e] = U[rows[e]] · V[columns[e]]
void pair_scores(ConstMatrix<double> u, ConstMatrix<double> v, const Index* rows,
                 const Index* columns, std::span<double> scores);

}  // namespace gramian::lowrank
