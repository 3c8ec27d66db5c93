// Weighted k-means in the feature space of a kernel.
#pragma once

#include "core/vector.hpp"

namespace gramian {

struct KernelClustering {
  List<std::int32_t> labels;
  double inertia = 0;
  Index sweeps = 0;
  bool has_converged = false;
};

// Returns the best of the runs, each of which has a row of uniform `draws` for k-means++: one for
// the first seed, and equally many trials for each other. Given `start` labels, the one run begins
// there instead. K is symmetric with contiguous rows, and the weights are positive.
KernelClustering kernel_kmeans(ConstMatrix<double> k, const double* weights, Index clusters,
                               ConstMatrix<double> draws, std::span<const Index> start,
                               Index most_sweeps);

}  // namespace gramian
