// Whole operations on stacks of any element type: all that the bindings call. Shapes must already
// agree. A result may be the very view that it is computed from, where a comment says "in place".
// Results of one number per matrix lie side by side, and indices are int32.
#pragma once

#include <optional>

#include "blas/trsm.hpp"
#include "drivers/job.hpp"
#include "solve/solver.hpp"

namespace gramian::drivers {

bool is_finite(const Stack& a);
void multiply(Job& job, const Stack& a, const Stack& b, const Stack& product);

// ---- Square systems

// In place in B.
void solve(Job& job, const Stack& a, Structure structure, const Stack& b, const Stack& x);
// In place.
void invert(Job& job, const Stack& a, Structure structure, const Stack& inverse);
void determinant(Job& job, const Stack& a, const Stack& value);
void log_determinant(Job& job, const Stack& a, const Stack& sign, const Stack& logarithm);
// Each matrix gets a column of four numbers: its Method, and the fields of Accuracy.
void solve_with_report(Job& job, const Stack& a, const Stack& b, const Stack& x,
                       const Stack& report);

// ---- Triangular factors

// In place.
void factor_lu(Job& job, const Stack& a, const Stack& factors, const Stack& swaps);
// A = L[order] U.
void split_lu(Job& job, const Stack& a, const Stack& order, const Stack& l, const Stack& u);
// Each matrix gets a column of three numbers: the Method that is stable for it, its rcond, and
// whether its solutions need refinement.
void factor_checked_lu(Job& job, const Stack& a, const Stack& factors, const Stack& swaps,
                       const Stack& report);
// In place. Reads the triangle `part` and writes the factor to it, with zeros in the other.
void cholesky(Job& job, const Stack& a, Part part, const Stack& factor);
// Reads the upper triangle; see factor_pivoted_cholesky.
void pivoted_cholesky(Job& job, const Stack& a, double tolerance, const Stack& factor,
                      const Stack& order, const Stack& rank);
// Adds or subtracts V Vᵀ, column by column. Returns the number of columns that went through.
Index update_cholesky(AnyMatrix u, AnyMatrix v, bool subtract);

// All in place in B. solve_lu throws std::invalid_argument for a swap that is out of range.
void solve_lu(Job& job, const Stack& factors, const Stack& swaps, Transpose transpose,
              const Stack& b, const Stack& x);
void solve_cholesky(Job& job, const Stack& factor, Part part, const Stack& b, const Stack& x);
void solve_triangular(Job& job, const Stack& a, Part part, Diagonal diagonal, const Stack& b,
                      const Stack& x);

// ---- Orthogonal factors. Columns are pivoted if `order` is given.

// `q` has none, min(m, n) or m columns, and `r` has min(m, n) or m rows.
void qr(Job& job, const Stack& a, const Stack& q, const Stack& r, const Stack* order);
// LAPACK's form: R on and above the diagonal, the reflections below it, and their taus. Entries
// more than `reach` below the diagonal must be zero.
void raw_qr(Job& job, const Stack& a, Index reach, const Stack& factors, const Stack& taus,
            const Stack* order);
// In place in C.
void apply_q(Job& job, const Stack& factors, const Stack& taus, Transpose transpose, const Stack& c,
             const Stack& product);

struct LeastSquaresResults {
  Stack x, squared_residuals, rank, singular_values;
};
// Always computes in float64; the job's precision says how coarse the data is.
void least_squares(Job& job, const Stack& a, const Stack& b, std::optional<double> rcond,
                   const LeastSquaresResults& results);

// ---- Spectra. A matrix that is not finite is reported, and its results are NaN.

// Reads the triangle `part`, and skips the `first` smallest values. `vectors` may have no columns.
void eigh(Job& job, const Stack& a, Part part, Index first, const Stack& values,
          const Stack& vectors);
// `u` and `vt` are thin, square or empty.
void svd(Job& job, const Stack& a, const Stack& u, const Stack& values, const Stack& vt);

}  // namespace gramian::drivers
