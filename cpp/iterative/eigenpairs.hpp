// A few eigenpairs of a symmetric operator.
#pragma once

#include "iterative/operator.hpp"

namespace gramian {

enum class Which { largest_magnitude, smallest_magnitude, largest, smallest, both_ends };

struct EigenSettings {
  Which which = Which::largest_magnitude;
  Index basis_size = 0;  // more than the pairs wanted, or 0 for a choice by the cost of a product
  Index most_restarts = 1;
  double tolerance = 0;           // of a residual, beside its eigenvalue
  const double* start = nullptr;  // null for a random vector
  std::uint64_t seed = 0;
  // Whether a product's error follows the vector's own image rather than ‖A‖, as for a Gram matrix
  // or an inverse. Small eigenvalues are then worth refining once the large ones are locked.
  bool keeps_small_values = false;
};

struct Found {
  Index count;  // of the leading pairs that have converged
  bool is_complete;
};

// Writes values.size() eigenvalues, in no order, and a column of `vectors` for each. The entries of
// a product must be safe to square. Throws NotFinite.
Found find_eigenpairs(LinearOperator& a, const EigenSettings& settings, std::span<double> values,
                      Matrix<double> vectors);

}  // namespace gramian
