// The symmetric eigenproblem.
#pragma once

#include "core/any_matrix.hpp"

namespace gramian {

// Reads the triangle `part`, and finds values.size() eigenvalues in rising order, skipping the
// `first` smallest. `vectors` has a column for each, or none. Returns false if an entry is not
// finite.
template <Real T>
bool eigh(AnyMatrix a, Part part, Index first, std::span<double> values, Matrix<T> vectors);

}  // namespace gramian
