// Where a random walk ends, by an elimination that never subtracts (Grassmann, Taksar and Heyman),
// and so keeps its digits however the weights differ in size.
#pragma once

#include "graph/adjacency.hpp"

namespace gramian::graph {

// The graph is undirected, with rising rows and no self-loops. ends(i, k) is the weight with which
// node i leaves it for end k, and becomes the chance that a walk from i ends there. Returns false,
// with `ends` spoiled, if the fill-in grows too large.
bool absorb_by_elimination(const Adjacency& a, Matrix<double> ends);

}  // namespace gramian::graph
