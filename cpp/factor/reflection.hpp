#pragma once

#include "blas/vector.hpp"
#include "simd/lanes.hpp"

namespace gramian {

// H = I - tau v vᵀ maps (alpha, x) to (beta, 0), where v = (1, scale x). The sign is LAPACK's.
// V is a scalar or a vector of lanes.
template <class V>
struct Reflection {
  V beta, tau, scale;

  // `squares` is ‖x‖². Nothing here guards against overflow.
  static GRAMIAN_INLINE Reflection of(V alpha, V squares) {
    const V beta = -lanes::copysign(lanes::sqrt(mul_add(alpha, alpha, squares)), alpha);
    return {beta, (beta - alpha) / beta, V(1) / (alpha - beta)};
  }
};

// Overwrites the n entries of x with the vector of the reflection that clears all but its first.
template <Real T>
Reflection<T> make_reflection(T* x, Index n) {
  const T alpha = std::exchange(x[0], 1), tail = norm(x + 1, n - 1);
  if (tail == 0) return {alpha, 0, 0};
  const T length = std::max(tail, std::abs(alpha));
  const T factor = length > kEpsilon<T> && length < 1 / kEpsilon<T> ? 1 : unit_scale(length);
  if (factor != 1) scale(x + 1, n - 1, factor);
  auto h = Reflection<T>::of(alpha * factor, dot(x + 1, x + 1, n - 1));
  scale(x + 1, n - 1, h.scale);
  h.beta /= factor;
  return h;
}

}  // namespace gramian
