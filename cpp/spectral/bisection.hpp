#pragma once

#include "core/vector.hpp"

namespace gramian {

// The smallest singular values of an upper bidiagonal matrix, each to nearly all its digits, and
// largest first.
void bisect_smallest(Values diagonal, const double* superdiagonal, std::span<double> values);

}  // namespace gramian
