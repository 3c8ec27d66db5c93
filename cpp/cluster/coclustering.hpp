// Bregman co-clustering (Banerjee, Dhillon, Ghosh, Merugu and Modha, 2007).
//
// With row i in cluster g and column j in cluster h, entry (i, j) is approximated by the mean of
// block (g, h). With marginals it is also shifted (squared error) or scaled (I-divergence), so that
// every row and column keeps its own sum.
#pragma once

#include "cluster/cluster.hpp"

namespace gramian::cluster {

struct BlockModel {
  bool is_squared, has_marginals;
};

// The labels hold the start of each run, and receive its result. Returns the best run, whose block
// means and history are left in `means` and `progress`.
Index find_coclusters(const Samples& x, const Samples& transposed, BlockModel model,
                      std::span<Label> row_labels, std::span<Label> column_labels,
                      Matrix<double> means, Progress& progress);

}  // namespace gramian::cluster
