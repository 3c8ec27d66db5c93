// Small matrices, one per SIMD lane, without packing, threads or allocation. A matrix gets the same
// bits alone as in a stack.
//
// These kernels serve the ordinary case only. They leave whatever is singular, badly scaled or not
// finite to the general ones, so that the rules for those stand in one place.
#pragma once

#include "core/any_matrix.hpp"
#include "core/function_ref.hpp"

namespace gramian::batch {

inline constexpr Index kMostRows = 32;  // and columns, and right-hand sides

inline constexpr Index kMostTallRows = 64;  // of a least-squares problem

// Matrices [begin, end) of a stack, and whom to call for one that must be done again.
struct Share {
  Index begin, end;
  FunctionRef<void(Index)> redo;
};

// Without B, X is the inverse.
template <Real T>
void solve(const Stack& a, const Stack* b, const Stack& x, Share share);

// Writes one value for each matrix of the share.
template <Real T>
void determinant(const Stack& a, T* values, Share share);

// Of the triangle `part`, written to the same triangle.
template <Real T>
void cholesky(const Stack& a, Part part, const Stack& factor, Share share);

// `q` may have no columns.
template <Real T>
void qr(const Stack& a, const Stack& q, const Stack& r, Share share);

// For m >= n. A matrix that passes has full rank and a condition number under `kMostCondition`.
inline constexpr double kMostCondition = 1e4;
void least_squares(const Stack& a, const Stack& b, const Stack& x, const Stack& squared_residuals,
                   const Stack& singular_values, Share share);

// These compute in float64. Vectors may have no columns, and are never more than the values.
inline constexpr Index kMostJacobiRows = 8;
void eigh(const Stack& a, Part part, const Stack& values, const Stack& vectors, Share share);
void svd(const Stack& a, const Stack& u, const Stack& values, const Stack& vt, Share share);

}  // namespace gramian::batch
