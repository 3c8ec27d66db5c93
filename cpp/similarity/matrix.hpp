// A whole kernel matrix, or its product, in one call, by whichever route suits the samples.
#pragma once

#include "data/samples.hpp"
#include "similarity/kernel.hpp"

namespace gramian {

// out = K(X, Y), or with a null `y` K(X, X), exactly symmetric. `out` is row-major.
void kernel_matrix(const Kernel& kernel, const Samples& x, const Samples* y, AnyMatrix out);

// out = K(X, Y) coef, holding at most a few rows' worth of K.
void kernel_product(const Kernel& kernel, const Samples& x, const Samples& y,
                    ConstMatrix<double> coef, AnyMatrix out);

}  // namespace gramian
