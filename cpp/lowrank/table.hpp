// A table whose columns each have their own loss. A cell's scores are uᵢ·vₛ for its column's rows s
// of V. The last column of U holds ones, so that of V holds intercepts.
//
//   real         one score, and half the squared error
//   categorical  a score per level, and the softmax
//   ordinal      a score per boundary between levels: the logit of lying above it
//
// An ordinal cell's likelihood σ(below) - σ(above) is σ(below) σ(-above) (1 - exp(above - below)).
// The last part does not depend on U and is left to the caller, so two logistic losses remain.
#pragma once

#include "lowrank/entries.hpp"

namespace gramian::lowrank {

enum class ColumnKind { real, ordinal, categorical };

struct Table {
  Entries cells;  // levels are numbered from zero
  const Index* kinds;
  const Index* firsts;  // column j has scores [firsts[j], firsts[j + 1])
};

struct TableRule {
  double alpha;
  Index most_steps;
  double tolerance;  // a step that gains less than this share of the row's cost is the last
};

// Takes Newton steps on each row's loss + alpha ‖u‖² / 2. Returns the loss there, and writes its
// gradient in V and the diagonal of its Hessian.
double fit_table_rows(const Table& table, ConstMatrix<double> v, const TableRule& rule,
                      Matrix<double> u, Matrix<double> gradient, Matrix<double> curvature);

}  // namespace gramian::lowrank
