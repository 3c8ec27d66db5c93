#pragma once

#include "blas/row_source.hpp"

namespace gramian {

// Below this condition number, QR alone loses less than two digits.
inline constexpr double kWellConditioned = 30;

// Brings a full-rank least-squares solution near the exact one of the same float64 data, where the
// condition number (of A with unit columns) calls for it or the problem is small enough to be free.
void refine_least_squares(const RowSource<double>& a, const RowSource<double>& b,
                          ConstMatrix<double> r, double condition, Matrix<double> x);

}  // namespace gramian
