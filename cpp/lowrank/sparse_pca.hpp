// Sparse principal components: over atoms U whose columns have norm at most 1, and loadings V,
//
//   minimize  ½ ‖Z - U Vᵀ‖² + alpha ‖V‖₁
#pragma once

#include "optimize/progress.hpp"

namespace gramian {

// Improves Uᵀ and Vᵀ in place; both are contiguous and row-major. Stops when a plain iteration
// gains too little.
void fit_sparse_pca(ConstMatrix<double> z, double alpha, Matrix<double> atoms,
                    Matrix<double> loadings, Progress& progress);

}  // namespace gramian
