// The conquering step: joining two solved halves that a rank-one term couples.
#pragma once

#include "core/vector.hpp"

namespace gramian {

// A vector to a row. The first half's are zero from column `split` on, and the second's before it.
template <Real T>
struct SplitBasis {
  Matrix<T> rows, spare;  // of one shape
  Index split;
};

template <Real T>
struct Halves {
  std::span<double> d, z;
  Index first_size;
  SplitBasis<T> right, left;  // an eigenproblem has no left basis
  // A singular value problem has z as row first_size - 1, whose own d is zero and whose right
  // vector may fill both halves. An eigenproblem is diag(d) + z zᵀ.
  bool is_singular;
};

// Replaces d by the values of the whole, in no order, and the bases by its vectors. Only the
// vectors whose values are `wanted`, counting from the smallest, need come out right.
template <Real T>
void merge(const Halves<T>& halves, Range wanted);

}  // namespace gramian
