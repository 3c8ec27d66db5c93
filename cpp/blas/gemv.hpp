#pragma once

#include "blas/gemm.hpp"

namespace gramian {

// The product with a single column, which reads A once and packs nothing.
template <Real T>
void gemv(Matrix<T> y, Update update, ConstMatrix<T> a, ConstMatrix<T> x);

}  // namespace gramian
