// LU of a band matrix, with partial pivoting, in time and memory proportional to its size.
#pragma once

#include "core/any_matrix.hpp"
#include "core/status.hpp"
#include "core/workspace.hpp"

namespace gramian {

template <Real T>
class BandLU {
 public:
  // Reads the diagonals from `below` under the main one to `above` over it. With `scale_rows`, the
  // rows' units do not steer the pivoting.
  BandLU(AnyMatrix a, Index below, Index above, bool scale_rows);

  // Overwrites B with A⁻¹B or A⁻ᵀB.
  void solve(Matrix<T> b, Transpose transpose) const;

  Status status;
  Scratch<T> row_norms;  // of A as given

 private:
  Index last_row(Index j) const { return std::min(j + below_, n_ - 1); }
  Index last_col(Index i) const { return std::min(i + reach_, n_ - 1); }

  Index n_, below_, reach_;  // swaps widen the upper band to `reach_`
  Scratch<T> storage_, scales_;
  Scratch<Index> swaps_;
  Matrix<T> lu_;  // indexed as the full matrix, but valid only within the band
};

}  // namespace gramian
