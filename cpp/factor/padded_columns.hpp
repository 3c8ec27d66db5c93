#pragma once

#include "blas/copy.hpp"
#include "core/workspace.hpp"
#include "simd/vec.hpp"

namespace gramian {

// A column-major copy whose columns are padded with zeros to whole vectors.
template <Real T>
class PaddedColumns : public ScratchMatrix<T> {
 public:
  explicit PaddedColumns(AnyMatrix a)
      : ScratchMatrix<T>(round_up(std::max<Index>(a.rows, 3), kLanes<T>), a.cols,
                         Order::column_major) {
    for (Index i = round_down(a.rows, kLanes<T>); i < this->rows; i += kLanes<T>) {
      for (Index j = 0; j < a.cols; ++j) store(this->at(i, j), Vec<T>(0));
    }
    copy(a, this->top(a.rows));
  }
};

}  // namespace gramian
