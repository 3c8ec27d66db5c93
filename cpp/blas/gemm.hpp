// Matrix products, for any strides. With `part` a triangle, only that triangle of C is touched and
// only its share of the work is done: that is BLAS's syrk when B is Aᵀ.
#pragma once

#include "core/matrix.hpp"

namespace gramian {

enum class Update { assign, add, subtract };

template <Real T>
void gemm(Matrix<T> c, Update update, ConstMatrix<T> a, ConstMatrix<T> b, Part part = Part::all);

// C = A B
template <Real T>
void multiply(Matrix<T> c, ConstMatrix<T> a, ConstMatrix<T> b, Part part = Part::all) {
  gemm(c, Update::assign, a, b, part);
}

// C -= A B
template <Real T>
void subtract_product(Matrix<T> c, ConstMatrix<T> a, ConstMatrix<T> b, Part part = Part::all) {
  gemm(c, Update::subtract, a, b, part);
}

}  // namespace gramian
