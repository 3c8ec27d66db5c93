#pragma once

#include <cmath>

#include "blas/copy.hpp"
#include "core/workspace.hpp"
#include "data/samples.hpp"

namespace gramian {

// Multiplies a block of the rows from `first` on by the square roots of their weights.
inline void weigh_rows(const Samples& x, Index first, Matrix<double> block) {
  if (!x.weights) return;
  const Scratch<double> roots(block.rows);
  for (Index i = 0; i < block.rows; ++i) roots[i] = std::sqrt(x.weights[first + i]);
  scale_rows(block, roots.data());
}

}  // namespace gramian
