// Looking at where a square matrix has its entries. A full, unsymmetric one costs a few loads.
#pragma once

#include "core/any_matrix.hpp"
#include "solve/solver.hpp"

namespace gramian {

// How far the nonzero entries reach from the diagonal.
struct Band {
  Index below, above;
};

template <Real T>
Band find_band(AnyMatrix a);

// Whether A is symmetric with a positive diagonal.
template <Real T>
bool may_be_positive_definite(AnyMatrix a);

// Writes the matrix that the entries of `a` stand for under a known structure.
template <Real T>
void spell_out(AnyMatrix a, Structure structure, Matrix<T> full);

}  // namespace gramian
