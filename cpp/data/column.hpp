#pragma once

#include "blas/vector.hpp"
#include "data/design.hpp"

namespace gramian {

inline double dot(Column column, const double* x) {
  return column.rows ? sparse_dot(column.values, column.rows, column.size, x)
                     : dot(column.values, x, column.size);
}

}  // namespace gramian
