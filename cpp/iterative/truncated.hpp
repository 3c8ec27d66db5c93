// A few eigenpairs or singular triplets of an operator of any scale. Vectors are the columns of
// matrices with contiguous rows, and have the signs of spectral/signs.hpp. All throw NotFinite.
#pragma once

#include "iterative/eigenpairs.hpp"

namespace gramian {

// Of a symmetric operator, in no order.
Found truncated_eigh(LinearOperator& a, const EigenSettings& settings, std::span<double> values,
                     Matrix<double> vectors);

// Largest first, by Lanczos on the smaller Gram matrix, to which the settings refer.
Found truncated_svd(LinearOperator& a, EigenSettings settings, Matrix<double> u, double* values,
                    Matrix<double> v);

// Largest first, from a random subspace of `width` dimensions that `power_steps` products with the
// Gram matrix improve (Halko, Martinsson and Tropp).
void randomized_svd(LinearOperator& a, Index width, Index power_steps, std::uint64_t seed,
                    Matrix<double> u, double* values, Matrix<double> v);

// The power method on A - shift I, for one Schur vector after another, each kept orthogonal to the
// earlier ones. The values are those of A, and `most_restarts` counts the products for each.
// If A is an inverse, `blur` is how far rounding may have split a repeated value of the original.
Found power_iteration(LinearOperator& a, double shift, double blur, const EigenSettings& settings,
                      std::span<double> values, Matrix<double> vectors);

}  // namespace gramian
