// From one symmetric matrix of similarities or distances to another. H = I - 11ᵀ/n.
#pragma once

#include "core/any_matrix.hpp"

namespace gramian {

// In the order of _Conversion in metrics/_conversions.py.
enum class Conversion {
  none,
  centre,                // H K H
  normalize,             // kᵢⱼ / √(kᵢᵢ kⱼⱼ), and 0 beside a zero on the diagonal
  to_squared_distances,  // kᵢᵢ + kⱼⱼ - 2 kᵢⱼ, or 0 if that is negative
  to_distances,
  from_squared_distances,  // -H D H / 2
  from_distances,
};

// `out` is row-major, and comes out exactly symmetric. Throws std::invalid_argument unless `a` is
// finite, nearly symmetric, and of the sort that the conversion starts from.
void convert(Conversion conversion, AnyMatrix a, Matrix<double> out);

}  // namespace gramian
