#pragma once

#include "core/any_matrix.hpp"

namespace gramian {

// Diagonals above the main one. This is whole strips of the register tile on every instruction set.
inline constexpr Index kBandWidth = 24;

// Reads the upper band of a square matrix, and takes it to tridiagonal form if it is symmetric, or
// else to bidiagonal form.
void narrow_band(AnyMatrix a, bool is_symmetric, double* diagonal, double* offdiagonal);

}  // namespace gramian
