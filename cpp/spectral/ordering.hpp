// Putting values and their vectors in order.
#pragma once

#include <numeric>

#include "blas/rows.hpp"
#include "core/vector.hpp"

namespace gramian {

// Positions by rising or falling key. Ties keep their order.
inline void rank_by(Values keys, bool falling, std::span<Index> order) {
  std::iota(order.begin(), order.end(), 0);
  const double sign = falling ? -1 : 1;
  std::sort(order.begin(), order.end(), [&](Index i, Index j) {
    return std::pair(sign * keys[i], i) < std::pair(sign * keys[j], j);
  });
}

// Column k of `to` gets row order[k] of `from`.
template <Real T>
void rows_to_columns(ConstMatrix<T> from, std::span<const Index> order, Matrix<T> to) {
  parallel_ranges(to.cols, 32, kWorkPerEntry * double(to.size()), [&](Index begin, Index end) {
    const ScratchMatrix<T> band(end - begin, from.cols);
    for (Index k = begin; k < end; ++k)
      std::copy_n(from.at(order[k], 0), from.cols, band.at(k - begin, 0));
    copy(band.transposed(), to.col_range(begin, end));
  });
}

}  // namespace gramian
