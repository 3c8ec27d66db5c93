// Leave-one-out residuals of ridge regression on tall data, for all penalties in one pass.
//
// Leaving a row out divides its residual by its slack, 1 - leverage. With T = Z B, for a basis B in
// which the inverse of every ZᵀZ + alpha I is diagonal, leverages are T² times those diagonals.
#pragma once

#include "learn/components.hpp"

namespace gramian {

struct RidgeFamily {
  ConstMatrix<double> basis;
  ConstMatrix<double> diagonals;  // a column per penalty
  ConstMatrix<double> coef;       // in the basis: a column per target and, within it, per penalty
  double base_leverage;           // the intercept's, for a row of weight 1
};

// Below this, too few digits of a slack are left.
inline constexpr double kLeastSlack = 1e-7;

// Writes the weighted sum of squared residuals for each column of `coef`, and the residuals too
// unless that matrix has no rows. A row with too little slack is marked, and counts as zero.
void leave_one_out(const Centred& z, ConstMatrix<double> y, const RidgeFamily& family, double* sums,
                   Matrix<double> residuals, bool* is_doubtful);

}  // namespace gramian
