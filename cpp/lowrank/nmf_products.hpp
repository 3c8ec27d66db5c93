// Products with a thin factor B. Its rows, and those of the product, are whole vectors.
#pragma once

#include "data/samples.hpp"

namespace gramian::nmf {

// product = X B, on the calling thread.
void multiply_samples(Matrix<double> product, const Samples& x, ConstMatrix<double> b);

// product = A B, with no gaps between its rows. Threads share the sum, `depth` terms at a time.
void multiply_deep(Matrix<double> product, ConstMatrix<double> a, ConstMatrix<double> b,
                   Index depth);

}  // namespace gramian::nmf
