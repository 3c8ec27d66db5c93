// Random walks with restarts.
#pragma once

#include "graph/adjacency.hpp"

namespace gramian::graph {

// Writes the weights divided by the sums of their rows, which may be of any size.
void transition_weights(const Adjacency& a, double* probabilities);

struct PageRankSettings {
  double alpha;
  double tolerance;  // of the error's 1-norm
  Index most_products;
};

// `restart` sums to 1, and is also where the walk goes from a node with no way out. Returns whether
// it converged.
bool pagerank(const Adjacency& a, bool is_symmetric, const double* restart,
              const PageRankSettings& settings, double* x);

}  // namespace gramian::graph
