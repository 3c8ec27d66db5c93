// What spectral methods need to know of a graph before they look for its eigenvectors.
#pragma once

#include "graph/adjacency.hpp"

namespace gramian {

// An edge under this share of the degrees of both its ends is lost in their rounding.
inline constexpr double kNegligibleEdge = 1e-16;

// Writes D^-½ A D^-½ and the degrees of a symmetric A, without self-loops and negligible edges.
// Returns the number of entries left, or -1 if a weight is negative or a degree not finite.
Index normalize_affinity(ConstMatrix<double> a, Matrix<double> normalized, double* degrees);
// The same for the stored entries, of which those left out become zeros.
void normalize_affinity(const graph::Adjacency& a, double* normalized, double* degrees);

// Numbers the components of a symmetric matrix, without the edges that weigh no more than `share`
// of the degrees of both their ends.
void label_components(ConstMatrix<double> a, const double* degrees, double share,
                      graph::Node* labels);

// The levels of a breadth-first search from a remote node of a connected graph. Lanczos needs steps
// in proportion to their number, and a factorization about the cube of the widest.
struct Extent {
  Index depth, width;
};
Extent extent_of(const graph::Adjacency& a);

// out(i, j) = the least of steps(i, k) + paths(k, j) over the stored steps, or infinity.
// `steps` has a row for each of `out`, and its targets are rows of `paths`.
void extend_paths(const graph::Adjacency& steps, ConstMatrix<double> paths, Matrix<double> out);

}  // namespace gramian
