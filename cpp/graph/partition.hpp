// Graph clustering by multilevel weighted kernel k-means (Dhillon, Guan and Kulis, 2007).
#pragma once

#include "graph/adjacency.hpp"

namespace gramian::graph {

enum class Objective { normalized_cut, ratio_cut, ratio_association };

// Writes labels that use each of [0, parts), in order of first appearance. The graph must be
// symmetric, with positive weights that are safe to add up, and have at least `parts` nodes.
void partition(const Adjacency& a, Objective objective, Index parts, std::uint64_t seed,
               Node* labels);

// For labels in [0, parts). A part without mass counts for nothing.
double cut_value(const Adjacency& a, Objective objective, Index parts, const Index* labels);

}  // namespace gramian::graph
