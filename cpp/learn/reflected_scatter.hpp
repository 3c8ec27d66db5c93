// The Gram matrix of data of nearly low rank, in coordinates that keep its small part apart.
#pragma once

#include "learn/components.hpp"

namespace gramian {

// Writes TᵀT and the column sums of T = Z (I - Y Yᵀ), for dense data without weights. The mirror Y
// should take most of Z to as many leading columns as it has. In a block of rows where the other
// columns are within `rounding` of those, in norm, they count as zeros and cost nothing more.
void find_reflected_scatter(const Centred& z, ConstMatrix<double> mirror, double rounding,
                            Matrix<double> gram, double* sums);

}  // namespace gramian
