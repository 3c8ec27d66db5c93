// Choosing links from their scores.
#pragma once

#include "graph/adjacency.hpp"

namespace gramian::graph {

// Row s gets the best nodes by scores[s] that are neither sources[s] nor its neighbours, and whose
// scores exceed `floor`. Ties go to the lower node, and places left over get -1 and NaN.
void best_new_links(const Adjacency& a, std::span<const Index> sources, ConstMatrix<double> scores,
                    double floor, Matrix<Index> nodes, Matrix<double> values);

}  // namespace gramian::graph
