// Condition estimates, at the price of a few solves with one right-hand side.
#pragma once

#include "blas/trsm.hpp"
#include "core/any_matrix.hpp"
#include "core/function_ref.hpp"
#include "core/workspace.hpp"

namespace gramian {

// Overwrites a column x with Mx or Mᵀx, for some square M.
template <Real T>
using Operator = FunctionRef<void(Matrix<T> x, Transpose)>;

// A lower bound of ‖M‖₁ that is nearly always within a factor of 3 (Hager and Higham).
template <Real T>
T estimate_norm(Index n, Operator<T> m);

// Powers of two that bring the largest entry of each row and column of diag(rows) A diag(cols)
// near 1. Scaling by them is exact.
template <Real T>
struct Equilibration {
  // What is scaled first: the rows, the columns, or both by the geometric means of their entries.
  enum class First { rows, cols, means };

  Equilibration(AnyMatrix a, First first);
  // Scales row i of A.
  void apply(Index i, const T* row, T* scaled) const {
    for (std::size_t j = 0; j < cols.size(); ++j)
      scaled[j] = scaled_entry(row[j], rows[i], cols[j]);
  }

  // The larger factor goes first for a small entry, lest it underflow on the way.
  static T scaled_entry(T x, T f, T g) {
    return (std::abs(x) < 1) == (f > g) ? x * f * g : x * g * f;
  }

  Scratch<T> rows, cols;
  bool lost_a_column = false;  // it is zero, or underflowed on the way
  T norm;                      // the 1-norm of the scaled matrix
};

// The reciprocal 1-norm condition number of A once its rows and columns are scaled. What is
// scaled first can matter, so A counts as numerically singular only if it is so each way.
template <Real T>
T scaled_rcond(AnyMatrix a, Operator<T> inverse);

// An upper bound of the smallest singular value, by inverse iteration, and its right vector.
template <Real T>
T smallest_singular_value(Triangle<T> t, std::span<T> vector);

}  // namespace gramian
