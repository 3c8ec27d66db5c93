// Reading the caller's matrix a row at a time, whatever its layout and element type.
#pragma once

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/thread_pool.hpp"
#include "core/workspace.hpp"

namespace gramian {

// Calls visit(i, row) for rows [begin, end) in order. Each row is contiguous and of type T.
template <Real T, class Visit>
void visit_rows(AnyMatrix a, Index begin, Index end, const Visit& visit) {
  if (a.holds<T>() && a.col_stride == 1) {
    for (Index i = begin; i < end; ++i) visit(i, a.as<const T>().at(i, 0));
    return;
  }
  const ScratchMatrix<T> band(std::min<Index>(32, end - begin), a.cols);
  for (Index first = begin; first < end; first += band.rows) {
    const Index count = std::min(band.rows, end - first);
    copy(a.row_range(first, first + count), band.top(count));
    for (Index i = 0; i < count; ++i) visit(first + i, static_cast<const T*>(band.at(i, 0)));
  }
}

template <Real T, class Visit>
void visit_rows_in_parallel(AnyMatrix a, const Visit& visit) {
  parallel_rows(a.rows, a.cols,
                [&](Index begin, Index end) { visit_rows<T>(a, begin, end, visit); });
}

// Copies into a row-major matrix, and calls visit(i, row) while each new row is in the cache.
template <Real T, class Visit>
void copy_visiting(AnyMatrix from, Matrix<T> to, const Visit& visit) {
  parallel_rows(to.rows, to.cols, [&](Index begin, Index end) {
    for (Index first = begin; first < end; first += 16) {
      const Index last = std::min(first + 16, end);
      copy(from.row_range(first, last), to.row_range(first, last));
      for (Index i = first; i < last; ++i) visit(i, to.at(i, 0));
    }
  });
}

// C -= A B, converting A a band of rows at a time.
template <Real T>
void subtract_any_product(Matrix<T> c, AnyMatrix a, ConstMatrix<T> b) {
  if (a.holds<T>()) return subtract_product(c, a.as<const T>(), b);
  parallel_ranges(a.rows, 64, kWorkPerEntry * double(a.size()), [&](Index begin, Index end) {
    const ScratchMatrix<T> band(end - begin, a.cols);
    copy<T>(a.row_range(begin, end), band);
    subtract_product(c.row_range(begin, end), band.view(), b);
  });
}

}  // namespace gramian
