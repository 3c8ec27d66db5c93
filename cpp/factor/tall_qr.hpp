// QR of the caller's matrix. A tall one is read once: blocks of rows are reduced in the cache and
// in parallel, and their triangles are stacked and reduced in turn.
//
// The first n rows join that stack unreduced. Householder's signs depend on those rows and on
// inner products alone, so they come out as LAPACK's.
#pragma once

#include "blas/row_source.hpp"

namespace gramian {

// Writes R and the first q.cols columns of Q. `r` has min(m, n) rows.
template <Real T>
void factor_qr_explicitly(AnyMatrix a, Matrix<T> q, Matrix<T> r);

// Writes the first min(m, n) rows of Qᵀ[A B] to `top`, and the squared norms of the remaining rows
// of QᵀB to `leftovers`. Memory does not grow with the number of rows.
template <Real T>
void reduce_rows(const RowSource<T>& a, const RowSource<T>& b, Matrix<T> top, T* leftovers);

template <Real T>
void reduce_rows(AnyMatrix a, Matrix<T> r) {
  reduce_rows<T>(a, a.block(0, 0, a.rows, 0), r, nullptr);
}

}  // namespace gramian
