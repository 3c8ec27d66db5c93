#pragma once

#include "core/matrix.hpp"

namespace gramian {

// How a factorization ended: well, or at a pivot that it could not use.
struct Status {
  Index bad_pivot = -1;

  explicit operator bool() const { return bad_pivot < 0; }
  // The earlier failure, if there is one.
  Status then(Status later) const { return *this ? later : *this; }
  // The status of a trailing block, as seen from a matrix that starts `offset` pivots earlier.
  Status shifted(Index offset) const { return *this ? *this : Status{bad_pivot + offset}; }
};

// The status of a diagonal, given as a column.
template <Real T>
Status first_zero(ConstMatrix<T> pivots) {
  for (Index i = 0; i < pivots.rows; ++i) {
    if (pivots(i, 0) == 0) return {i};
  }
  return {};
}

}  // namespace gramian
