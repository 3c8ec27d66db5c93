#pragma once

#include "core/any_matrix.hpp"

namespace gramian {

// The sum of the squares of a column of floats, formed in float64. It may overflow or underflow.
double sum_of_squares(AnyMatrix column);

}  // namespace gramian
