// AP = QR, where each step takes the longest remaining column.
#pragma once

#include "factor/qr.hpp"

namespace gramian {

// As factor_qr, for a column-major `a`. Column j of R belongs to column order[j] of A.
template <Real T>
Reflectors<T> factor_pivoted_qr(Matrix<T> a, Matrix<T> r, Matrix<T> couplings,
                                std::span<Index> order);

}  // namespace gramian
