// A = U diag(values) Vᵀ.
#pragma once

#include "core/any_matrix.hpp"

namespace gramian {

// Writes min(m, n) values, largest first. `u` and `v` have that many columns, or are square, or are
// both empty; each has contiguous rows or columns. Returns false if an entry is not finite.
template <Real T>
bool svd(AnyMatrix a, Matrix<T> u, double* values, Matrix<T> v);

inline bool singular_values(AnyMatrix a, double* values) { return svd<double>(a, {}, values, {}); }

}  // namespace gramian
