// x = M x + b, for a non-negative M whose spectral radius is below 1. This sums walks of all
// lengths.
#pragma once

#include "graph/adjacency.hpp"

namespace gramian::graph {

// y = M x
using WalkStep = FunctionRef<void(const double* x, double* y)>;

// Improves x until ‖M x + b - x‖₁ ≤ tolerance ‖x‖₁, or as near as rounding allows. Returns false if
// it runs out of products first, or overflows.
bool solve_fixed_point(WalkStep step, Values b, double tolerance, Index most_products, double* x);

// Row s of `scores` gets the solution for the unit vector at sources[s]. If M's eigenvalues are
// real, `radius` may bound them, which saves steps; otherwise it is zero.
bool spread_from(const Adjacency& m, double radius, std::span<const Index> sources,
                 Index most_products, Matrix<double> scores);

}  // namespace gramian::graph
