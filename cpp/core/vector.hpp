#pragma once

#include <vector>

#include "core/matrix.hpp"

namespace gramian {

// Models keep their state in these, in float64 whatever the data holds.
using Vector = std::vector<double>;
using Values = std::span<const double>;

struct Range {
  Index begin, end;

  Index size() const { return end - begin; }
};

// A contiguous row-major view.
template <class T>
Matrix<T> as_rows(T* data, Index rows, Index cols) {
  return {data, rows, cols, cols, 1};
}

}  // namespace gramian
