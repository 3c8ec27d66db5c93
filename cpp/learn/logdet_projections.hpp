// Information-theoretic metric learning (Davis, Kulis, Jain, Sra and Dhillon):
//
//   minimize  LogDet(A, I) + gamma Σ (ξ / bound - log(ξ / bound) - 1)
//
// with zᵀAz ≤ ξ for the difference z of a similar pair, and zᵀAz ≥ ξ for a dissimilar one.
#pragma once

#include "optimize/progress.hpp"

namespace gramian {

// `bounds` are negative for dissimilar pairs, and gamma may be infinite. Writes A and the
// multipliers λ, for which A⁻¹ = I + Σ ± λ z zᵀ. Stops after a sweep in which no projection changed
// its own distance by more than the tolerance, relatively.
void project_onto_bounds(ConstMatrix<double> z, Values bounds, double gamma, Matrix<double> a,
                         std::span<double> multipliers, Progress& progress);

}  // namespace gramian
