// Σ weight (y - score)² + alpha ‖w‖², for each column of Y. With alpha = 0 and dependent columns,
// the shortest w.
#pragma once

#include "data/design.hpp"
#include "optimize/progress.hpp"

namespace gramian {

// What ordinary least squares finds out on the way. Large sparse data leaves it empty.
struct Diagnosis {
  Index rank = -1;         // of the centred data
  Vector singular_values;  // likewise
  Vector triangle;         // R of the weighted [1 X], or of X without an intercept, for tall data
  Vector squared_residuals;
};

// `diagnosis` is filled in if it is given; then alpha must be zero.
void fit_ridge(const Samples& x, ConstMatrix<double> y, bool intercept, double alpha,
               Coefficients model, Progress& progress, Diagnosis* diagnosis);

// The same R, for any weights.
Vector weighted_triangle(const Samples& x, bool intercept);

}  // namespace gramian
