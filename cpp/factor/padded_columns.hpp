#pragma once

#include "blas/row_source.hpp"
#include "core/workspace.hpp"
#include "simd/vec.hpp"

namespace gramian {

// A column-major copy whose columns are padded with zeros to whole vectors.
template <Real T>
class PaddedColumns : public ScratchMatrix<T> {
 public:
  explicit PaddedColumns(AnyMatrix a) : PaddedColumns(a.rows, a.cols) {
    copy(a, this->top(a.rows));
  }
  PaddedColumns(const RowSource<T>& a, Index first, Index count) : PaddedColumns(count, a.cols) {
    a.load(first, this->top(count));
  }

 private:
  PaddedColumns(Index height, Index width)
      : ScratchMatrix<T>(round_up(std::max<Index>(height, 3), kLanes<T>), width,
                         Order::column_major) {
    for (Index i = round_down(height, kLanes<T>); i < this->rows; i += kLanes<T>) {
      for (Index j = 0; j < width; ++j) store(this->at(i, j), Vec<T>(0));
    }
  }
};

}  // namespace gramian
