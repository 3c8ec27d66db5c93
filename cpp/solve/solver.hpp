// A square matrix, factored in whichever way suits it.
#pragma once

#include "core/any_matrix.hpp"
#include "core/function_ref.hpp"
#include "solve/verdict.hpp"

namespace gramian {

enum class Method { lu, cholesky, qr, triangular, banded };

template <Real T>
class Solver {
 public:
  virtual Method method() const = 0;
  // Overwrites B with A⁻¹B or A⁻ᵀB.
  virtual void solve(Matrix<T> b, Transpose transpose) const = 0;
  // Writes A⁻¹ to a row-major matrix.
  virtual void invert(Matrix<T> inverse) const = 0;

  Verdict verdict;

 protected:
  ~Solver() = default;
};

// What the caller says of a matrix. Anything but `unknown` also says which entries to read; the
// symmetric kinds read the lower triangle.
enum class Structure { unknown, diagonal, tridiagonal, upper, lower, symmetric, positive };

// Factors A by the cheapest method that its entries allow, overwrites B with A⁻¹B, and lends the
// solver to `use`. B is NaN if the verdict has no answer.
template <Real T>
void with_solver(AnyMatrix a, Structure structure, Matrix<T> b,
                 FunctionRef<void(const Solver<T>&)> use);

// The same where only the solution is wanted, which leaves mixed precision as a choice.
template <Real T>
Verdict solve_system(AnyMatrix a, Structure structure, Matrix<T> b);

template <Real T>
Verdict invert_matrix(AnyMatrix a, Structure structure, Matrix<T> inverse);

}  // namespace gramian
