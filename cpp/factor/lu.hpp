// PA = LU, with partial pivoting.
#pragma once

#include "core/status.hpp"

namespace gramian {

// Overwrites `a`, of any shape, with L below the diagonal and U on and above it. Step i swapped
// rows i and swaps[i]. A zero pivot is reported, and the factorization is completed all the same.
template <Real T>
Status factor_lu(Matrix<T> a, std::span<Index> swaps);

// The factors of a square matrix.
template <Real T>
struct LU {
  ConstMatrix<T> factors;
  std::span<const Index> swaps;

  // Overwrites B with A⁻¹B or A⁻ᵀB.
  void solve(Matrix<T> b, Transpose transpose = Transpose::no) const;
  // Writes A⁻¹ to a row-major matrix.
  void invert(Matrix<T> inverse) const;
};

}  // namespace gramian
