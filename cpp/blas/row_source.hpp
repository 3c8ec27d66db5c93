#pragma once

#include <optional>

#include "blas/copy.hpp"
#include "core/function_ref.hpp"

namespace gramian {

// A matrix that can be had a block of rows at a time, and need not exist whole.
template <Real T>
class RowSource {
 public:
  // Writes the rows from `first` on to a block of any layout. It may be called from any thread.
  using Load = FunctionRef<void(Index first, Matrix<T> block)>;

  RowSource(AnyMatrix stored) : rows(stored.rows), cols(stored.cols), stored_(stored) {}
  RowSource(Index height, Index width, Load load) : rows(height), cols(width), load_(load) {}

  void load(Index first, Matrix<T> block) const {
    if (load_) return (*load_)(first, block);
    copy(stored_.row_range(first, first + block.rows), block);
  }

  Index rows, cols;

 private:
  AnyMatrix stored_;
  std::optional<Load> load_;
};

}  // namespace gramian
