// The sign of a vector: its largest entry is positive, and of entries that tie within rounding, the
// first counts as the largest.
#pragma once

#include "simd/lanes.hpp"

namespace gramian {

// Folded over a vector from zero, this gives the entry that decides.
template <class V>
GRAMIAN_INLINE V deciding_entry(V so_far, V entry) {
  constexpr auto kMargin = 1 + 256 * kEpsilon<ScalarOf<V>>;
  return lanes::select<V>(lanes::abs(entry) > lanes::abs(so_far) * kMargin, entry, so_far);
}

// Applies the rule to the columns of `vectors`, and turns the same columns of `partners`, if any.
template <Real T>
void orient(Matrix<T> vectors, Matrix<T> partners);

}  // namespace gramian
