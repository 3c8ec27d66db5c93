// Products with a tall, thin factor, split by its rows.
#pragma once

#include "core/matrix.hpp"

namespace gramian::lowrank {

// G = UᵀU
void factor_gram(ConstMatrix<double> u, Matrix<double> g);

// U = U T, in place.
void transform_factor(Matrix<double> u, ConstMatrix<double> t);

}  // namespace gramian::lowrank
