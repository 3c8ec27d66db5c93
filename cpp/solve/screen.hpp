// The cheap test that every solve and inverse passes before it is trusted.
//
// Beside the user's system we solve A x = D p, where p is a fixed vector without structure and D
// holds the rows' 1-norms. A large x hints that A is near singular, and a large residual that the
// elimination was unstable. Only then is anything costly done.
#pragma once

#include <cmath>

#include "core/matrix.hpp"

namespace gramian::screen {

// The largest ‖x‖∞ that raises no doubt. It is far below 1 / eps, for bad luck with p.
template <Real T>
inline T growth_limit(Index n) {
  return T(sizeof(T) == 8 ? 0x1p35 : 0x1p11) / std::sqrt(T(n));
}

// The largest residual of a row, relative to its norm times ‖x‖∞.
template <Real T>
inline T residual_limit(Index n) {
  return (2 + T(1.5) * std::sqrt(T(n))) * kEpsilon<T>;
}

// The largest componentwise backward error at which the order of pivots is left as it is. Scaling
// rows can also spoil an order, where it is the columns that differ in size.
template <Real T>
inline constexpr T kSoundPivots = 512 * kEpsilon<T>;

// Rows whose norms differ by more than this can mislead pivoting.
inline constexpr double kImbalance = 0x1p12;

template <Real T>
inline bool are_within(std::span<const T> norms, double ratio) {
  const auto [least, most] = std::minmax_element(norms.begin(), norms.end());
  return *most <= *least * ratio;
}

}  // namespace gramian::screen
