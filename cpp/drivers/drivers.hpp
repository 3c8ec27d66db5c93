// Whole operations on stacks of any element type: all that the bindings call. Shapes must already
// agree, and results are row-major unless a comment says otherwise.
#pragma once

#include <optional>

#include "drivers/job.hpp"

namespace gramian::drivers {

void solve(Job& job, const Stack& a, const Stack& b, const Stack& x);
void invert(Job& job, const Stack& a, const Stack& inverse);

// Results of one number per matrix are stacks of 1 x 1 matrices.
void determinant(Job& job, const Stack& a, const Stack& value);
void log_determinant(Job& job, const Stack& a, const Stack& sign, const Stack& logarithm);

// Reads the triangle `part` and writes the factor to the same one, with zeros in the other.
void cholesky(Job& job, const Stack& a, Part part, const Stack& factor);

// `q` has none, min(m, n) or m columns, and `r` has min(m, n) or m rows.
void qr(Job& job, const Stack& a, const Stack& q, const Stack& r);
// LAPACK's form: R on and above the diagonal, the reflections below it, and their taus.
void raw_qr(Job& job, const Stack& a, const Stack& factors, const Stack& taus);

struct LeastSquaresResults {
  Stack x, squared_residuals, rank, singular_values;
};
void least_squares(Job& job, const Stack& a, const Stack& b, std::optional<double> rcond,
                   const LeastSquaresResults& results);

}  // namespace gramian::drivers
