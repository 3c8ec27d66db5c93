#pragma once

#include "network/network.hpp"

namespace gramian::network {

// Applies the activation to each row, in place. NaN stays NaN.
template <Real T>
void activate(Activation f, Matrix<T> a);

// Multiplies `deltas` by the slope of a hidden activation, given the values that it took.
template <Real T>
void apply_slope(Activation f, ConstMatrix<T> values, Matrix<T> deltas);

}  // namespace gramian::network
