// Exact nearest neighbours.
#pragma once

#include "similarity/band.hpp"

namespace gramian {

// Writes the rows of Y that are nearest to each row of X, and their distances, as many as the
// outputs have columns. They come in no order but that the farthest is last, and ties go to the
// earlier row. `distance` is euclidean or manhattan. With `is_same`, X is Y and no row finds
// itself.
void nearest_rows(KernelKind distance, const Samples& x, const Samples& y, bool is_same,
                  Matrix<std::int32_t> rows, Matrix<double> distances);

}  // namespace gramian
