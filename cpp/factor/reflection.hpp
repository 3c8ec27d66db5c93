#pragma once

#include "blas/vector.hpp"
#include "factor/unblocked.hpp"

namespace gramian {

// Overwrites the n entries of x with the vector of the reflection that clears all but its first.
template <Real T>
unblocked::Reflection<T> make_reflection(T* x, Index n) {
  const T alpha = std::exchange(x[0], 1), tail = norm(x + 1, n - 1);
  if (tail == 0) return {alpha, 0, 0};
  const T length = std::max(tail, std::abs(alpha));
  const T factor = length > kEpsilon<T> && length < 1 / kEpsilon<T> ? 1 : unit_scale(length);
  if (factor != 1) scale(x + 1, n - 1, factor);
  auto h = unblocked::Reflection<T>::of(alpha * factor, dot(x + 1, x + 1, n - 1));
  scale(x + 1, n - 1, h.scale);
  h.beta /= factor;
  return h;
}

}  // namespace gramian
